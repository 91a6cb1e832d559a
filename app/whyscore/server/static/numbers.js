// Numbers as the page writes them.

/** @param {number} n */
export const whole = (n) => Math.round(n).toLocaleString("en-US");

/**
 * Such as "1 row" or "1,200 rows".
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;

/**
 * Never zero for what costs something.
 * @param {number | null} amount
 */
export function dollars(amount) {
  if (amount == null) return "unknown";
  if (amount > 0 && amount < 0.0001) return "under $0.0001";
  const digits = amount > 0 && amount < 0.1 ? 4 : 2;
  const exactly = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return `$${amount.toLocaleString("en-US", exactly)}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 100) return `${Math.ceil(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/**
 * Never 0, 0.5 or 1 for what falls short of it. From 0.5 a sentence counts as believed.
 * @param {number} p
 */
export function probability(p) {
  if (p > 0.999 && p < 1) return ">0.999";
  if (p > 0.499 && p < 0.5) return "0.499";
  return p > 0 && p < 0.001 ? p.toExponential(1) : p.toFixed(3);
}

/**
 * An estimate's two ends, or one if they read alike.
 * @param {{low: number, high: number} | null} span
 * @param {(value: number) => string} show
 */
export const between = (span, show) =>
  span ? [...new Set([show(span.low), show(span.high)])].join(" to ") : "unknown";

/**
 * Dollars as someone typed them, or null for nothing. A number box would read 0,50 as 50.
 * @param {string} typed
 */
export function amountOf(typed) {
  const text = typed.replace("$", "").trim();
  if (!text) return null;
  if (/^[1-9]\d{0,2},\d{3}$/.test(text))
    throw new Error(`“${text}” can be read in two ways. Write it without a comma.`);
  if (!/^(\d+[.,]?\d*|[.,]\d+)(e-\d+)?$/.test(text))
    throw new Error("“Spend at most” takes an amount such as 5 or 0.50.");
  return Number(text.replace(",", "."));
}
