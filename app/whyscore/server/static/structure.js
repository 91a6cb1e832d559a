// An item's crystal structure, drawn by 3Dmol.js, which loads only when one is shown.
import { fill, h, quiet } from "./parts.js";
import { request } from "./requests.js";

let library;
// Browsers allow few 3D canvases, so one is kept and moved.
const canvas = h("div", { class: "viewer", role: "img", "aria-label": "The crystal structure" });
let viewer;

/**
 * @param {import("./run.js").Run} run
 * @param {string} id
 */
export function structure(run, id) {
  const box = h("div", {}, quiet("Drawing the structure…"));
  library ??= new Promise((onload, onerror) => {
    document.head.append(h("script", { src: "/static/viewer/3Dmol-min.js", onload, onerror }));
  });
  async function draw() {
    const reply = await request(`${run.path}/structure?${new URLSearchParams({ id })}`);
    const [xyz] = await Promise.all([reply.text(), library]);
    if (!box.isConnected) return;
    const key = quiet();
    fill(box, canvas, key);
    const { createViewer, elementColors } = /** @type {any} */ (window).$3Dmol;
    viewer ??= createViewer(canvas, { orthographic: true });
    const model = viewer.clear().addModel(xyz, "xyz");
    const colorscheme = "Jmol";
    viewer.setStyle({ sphere: { scale: 0.3, colorscheme }, stick: { radius: 0.1, colorscheme } });
    viewer.addUnitCell(model, {
      alabel: "",
      blabel: "",
      clabel: "",
      astyle: null,
      bstyle: null,
      cstyle: null,
    });
    viewer.resize().zoomTo().zoom(1.3).rotate(20, "x").rotate(20, "y").render();
    const symbols = [...new Set(model.selectedAtoms({}).map((atom) => atom.elem))].map((symbol) => {
      const dot = h("i");
      dot.style.background = `#${(elementColors.Jmol[symbol] ?? 0xff1493).toString(16).padStart(6, "0")}`;
      return h("span", {}, dot, symbol);
    });
    fill(
      key,
      h("span", { class: "key" }, symbols),
      " Drag to turn it. Sticks join atoms that are close.",
    );
  }
  draw().catch((error) =>
    fill(box, quiet(`The structure cannot be drawn. ${error.message ?? ""}`)),
  );
  return box;
}
