// The server's messages are worded for the command line. Here they are reworded for the page.

// The flags that a control stands for.
const CONTROLS = new Map([
  ["max-cost", "“Spend at most”"],
  ["run", "“Run name”"],
  ["encoding", "“Encoding”"],
  ["sample", "“Pilot”"],
  ["matched", "“matched to label P on score”"],
  ["seed", "“Seed”"],
  ["retry-failed", "“Retry failed”"],
  ["keep-going", "“Retry failed”"],
]);
const ASK = "Ask whoever runs this server.";

const FLAG = /(?<![\w'"-])--([a-z][a-z-]*)(?: [A-Z]+\b(?!=))?/g;
// What only someone at the server's terminal can use: a flag, a variable or a command.
const TERMINAL =
  /(?<![\w'"-])--[a-z]|\b(?:OPENAI|WHYSCORE)_[A-Z]|\bTMPDIR\b|`whyscore |pip install/;
const COLUMN = /(?:add )?--column (?:'(\w+)=(.*?)'(?=[.,] |\.?$)|(\w+)=(\S*?)(?=[.,:]?(?: |$)))/gi;

/** @type {[RegExp, string][]} */
const PHRASES = [
  [/past --max-cost ([\d.e+-]+?)\.(?= |$)/, "past its ceiling of $$$1."],
  [/resume with --accept-served-model/, "press “Also use”"],
  [/resume with a higher --max-cost/, "raise “Spend at most”, and press “Resume”"],
  [/To go ahead, add --yes, or a ceiling with --max-cost USD\./, ""],
  [/, or add the text with --join FILE/, ""],
  [/, as in --encoding (\w+) or --encoding (\w+)/, " under “Encoding”, as in $1 or $2"],
  [/ To have a model write what is missing, add --write-explanations\./, ""],
  [/needs --sample N/, "needs a size under “Pilot”"],
  [/ \(--cif-timeout\)/, ""],
  [/or add (--keep-going)/, "or press $1"],
  [/(working on the run .*?) in .*?\. (?=Wait)/, "$1. "],
  [/The view left_out lists them\./, "Each explanation shows what was left out."],
];

/**
 * @param {string} text
 * @param {...string} found
 */
function columnMenu(text, ...found) {
  const [role, header] = [(found[0] ?? found[2]).replace("_", " "), found[1] ?? found[3]];
  const verb = text.startsWith("A") ? "Choose " : text.startsWith("a") ? "choose " : "";
  return `${verb}“${role}” in ${header === "NAME" ? "its column's menu" : `the menu of “${header}”`}`;
}

/** @param {string} message */
export function inPageWords(message) {
  let text = message.replace(COLUMN, columnMenu);
  for (const [phrase, reworded] of PHRASES) text = text.replace(phrase, reworded);
  text = text.replace(FLAG, (flag, name) => CONTROLS.get(name) ?? flag);
  const sentences = text.split(/(?<=\.) (?=[A-Z“-])/);
  const kept = sentences.filter((sentence) => !TERMINAL.test(sentence));
  if (kept.length === sentences.length) return text.trim();
  // The first sentence says what happened, so it stays, with its flags as plain words.
  if (kept[0] !== sentences[0]) kept.unshift(sentences[0].replace(/(?<![\w'"-])--(?=[a-z])/g, ""));
  return [...kept, ASK].join(" ");
}
