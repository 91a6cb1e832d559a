const rows = [...document.querySelectorAll("#claims tbody tr")];
const texts = rows.map((row) => row.textContent.toLowerCase());
document.getElementById("search").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/);
  rows.forEach((row, n) => (row.hidden = !words.every((word) => texts[n].includes(word))));
  document.getElementById("found").textContent = `${rows.filter((row) => !row.hidden).length} shown`;
});
