const rows = [...document.querySelectorAll("#claims tbody tr")];
// So that Fe2O3 finds Fe₂O₃.
const plain = (text) => text.normalize("NFKC").toLowerCase();
const texts = rows.map((row) => plain(row.textContent));
document.getElementById("search").addEventListener("input", (event) => {
  const words = plain(event.target.value).split(/\s+/);
  rows.forEach((row, n) => (row.hidden = !words.every((word) => texts[n].includes(word))));
  document.getElementById("found").textContent = `${rows.filter((row) => !row.hidden).length} shown`;
});
