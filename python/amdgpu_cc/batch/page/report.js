"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const MOST_ROWS = 1000;
const MOST_ALIGNED_PAIRS = 3e7;
const PLOT = { left: 50, right: 330, top: 14, bottom: 244 };
const BY_NAME = -1;
const state = { metric: 0, column: 0, descending: true, kernel: null };
data.kernels.forEach((kernel, index) => {
  kernel.index = index;
  kernel.name = kernel.file ? `${kernel.file}: ${kernel.kernel}` : kernel.kernel;
});

// Children that are strings become text nodes, so a name is never read as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "choose") {
      node.setAttribute("tabindex", 0);
      node.addEventListener("click", value);
      node.addEventListener("keydown", (event) => event.key === "Enter" && value());
    } else if (value) node.setAttribute(name, value);
  }
  for (const child of children) node.append(child);
  return node;
}
const byId = (id) => document.getElementById(id);
const html = (tag, attributes, children = []) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, children = []) =>
  fill(document.createElementNS(byId("scatter").namespaceURI, tag), attributes, children);
function show(id, children) {
  byId(id).replaceChildren();
  fill(byId(id), {}, children);
}

const number = (value) => value.toLocaleString("en");
const percent = ([before, after]) => (before === after ? 0 : 100 * (after / before - 1));
const signed = (value) => (isFinite(value) ? `${value > 0 ? "+" : ""}${value.toFixed(1)}%` : "new");
const harm = (metric, change) => (data.metrics[metric].name === "occupancy" ? -change : change);
const verdict = (metric, change) => ["better", "same", "worse"][Math.sign(harm(metric, change)) + 1];
const header = (names) => html("tr", {}, names.map((name) => html("th", {}, [name])));

function drawTotals() {
  const rows = data.metrics.map((metric, index) => {
    const choose = () => {
      Object.assign(state, { metric: index, column: index, descending: true });
      draw();
    };
    const cell = (text, change = 0) => html("td", { class: change && verdict(index, change) }, [text]);
    return html("tr", { class: index === state.metric && "chosen", choose }, [
      cell(metric.name),
      ...metric.total.map((value) => cell(number(value))),
      cell(signed(percent(metric.total)), percent(metric.total)),
      metric.mean ? cell(metric.mean.toFixed(3), metric.mean - 1) : cell("–"),
      cell(number(metric.helped)),
      cell(number(metric.hurt)),
    ]);
  });
  show("totals", [header(["", "A", "B", "change", "geomean", "helped", "hurt"]), ...rows]);
}

// The finest round numbers whose labels do not crowd a logarithmic axis.
function ticks(bottom, top) {
  const decades = Array.from({ length: 10 }, (_, power) => 10 ** power);
  const choices = [[1, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]].map((steps) =>
    [0, ...decades.flatMap((decade) => steps.map((step) => step * decade))].filter((it) => bottom <= it && it <= top));
  return choices.find((choice) => choice.length <= 6) ?? choices.at(-1).filter((_, index) => index % 2 === 0);
}

function drawScatter() {
  const pairs = data.kernels.map((kernel) => kernel.values[state.metric]);
  const top = 1.3 * pairs.reduce((most, pair) => Math.max(most, ...pair), 1);
  const bottom = pairs.reduce((least, pair) => Math.min(least, ...pair), top) / 1.3;
  const share = (value) => (Math.log1p(value) - Math.log1p(bottom)) / (Math.log1p(top) - Math.log1p(bottom));
  const x = (value) => PLOT.left + share(value) * (PLOT.right - PLOT.left);
  const y = (value) => PLOT.bottom - share(value) * (PLOT.bottom - PLOT.top);
  const parts = [svg("line", { x1: x(bottom), y1: y(bottom), x2: x(top), y2: y(top), class: "equal" })];
  for (const tick of ticks(bottom, top)) {
    parts.push(
      svg("line", { x1: x(tick), x2: x(tick), y1: PLOT.top, y2: PLOT.bottom }),
      svg("line", { y1: y(tick), y2: y(tick), x1: PLOT.left, x2: PLOT.right }),
      svg("text", { x: x(tick), y: PLOT.bottom + 14 }, [number(tick)]),
      svg("text", { x: PLOT.left - 22, y: y(tick) + 3 }, [number(tick)]),
    );
  }
  parts.push(svg("text", { x: (PLOT.left + PLOT.right) / 2, y: 274 }, ["A across and B up, on log scales"]));
  pairs.forEach((pair, index) => {
    const kernel = data.kernels[index];
    const look = { cx: x(pair[0]), cy: y(pair[1]), r: 3, class: verdict(state.metric, percent(pair)) };
    const title = svg("title", {}, [`${kernel.name}\n${pair.join(" → ")}`]);
    parts.push(svg("circle", look, [title]));
    parts.at(-1).addEventListener("click", () => chooseKernel(kernel));
  });
  show("scatter-title", [`Each kernel's ${data.metrics[state.metric].name}`]);
  show("scatter", parts);
}

function drawHistogram() {
  const edges = [5, 10, 20, 50];
  const middle = edges.length + 1;
  const counts = Array(2 * middle + 1).fill(0);
  for (const kernel of data.kernels) {
    const change = percent(kernel.values[state.metric]);
    counts[middle + Math.sign(change) * (1 + edges.filter((edge) => Math.abs(change) > edge).length)] += 1;
  }
  const width = 330 / counts.length;
  const parts = counts.flatMap((count, bin) => {
    const height = ((PLOT.bottom - PLOT.top) * count) / Math.max(...counts);
    const [x, side, rank] = [5 + bin * width, bin - middle, Math.abs(bin - middle)];
    const edge = rank && rank < middle ? `${side < 0 ? "−" : "+"}${edges[rank - 1]}` : "";
    return [
      svg("rect", { x: x + 1, y: PLOT.bottom - height, width: width - 2, height, class: verdict(state.metric, side) }),
      svg("text", { x: x + width / 2, y: PLOT.bottom - height - 3 }, [count ? number(count) : ""]),
      svg("text", { x: x + (width * (Math.sign(side) + 1)) / 2, y: PLOT.bottom + 14 }, [side ? edge : "same"]),
    ];
  });
  show("histogram", [...parts, svg("text", { x: 170, y: 274 }, ["change from A to B, percent"])]);
}

function drawKernels() {
  const wanted = byId("filter").value.toLowerCase();
  const key = (kernel) =>
    state.column === BY_NAME ? kernel.name : harm(state.column, percent(kernel.values[state.column]));
  const kernels = data.kernels.filter((kernel) => kernel.name.toLowerCase().includes(wanted));
  kernels.sort((a, b) => ((key(a) > key(b)) - (key(a) < key(b))) * (state.descending ? -1 : 1));
  const heads = ["kernel", ...data.metrics.map((metric) => metric.name)].map((name, index) => {
    const column = index - 1;
    const choose = () => {
      Object.assign(state, { column, descending: column === state.column ? !state.descending : column !== BY_NAME });
      drawKernels();
    };
    const order = column === state.column && (state.descending ? "descending" : "ascending");
    return html("th", { "aria-sort": order, choose }, [name]);
  });
  const rows = kernels.slice(0, MOST_ROWS).map((kernel) => {
    const cells = kernel.values.map((pair, metric) => {
      const text = pair[0] === pair[1] ? number(pair[0]) : pair.map(number).join(" → ");
      return html("td", { class: verdict(metric, percent(pair)), title: signed(percent(pair)) }, [text]);
    });
    const name = html("td", { title: kernel.name }, [kernel.name]);
    const look = { class: kernel === state.kernel && "chosen", choose: () => chooseKernel(kernel) };
    return (kernel.row = html("tr", look, [name, ...cells]));
  });
  show("kernels", [html("tr", {}, heads), ...rows]);
  show("shown", [`${number(rows.length)} of ${number(kernels.length)} shown. A figure's column sorts by change, the worst first.`]);
  return kernels;
}

// Pairs lines along a longest common subsequence of mnemonics, since registers differ everywhere.
function align(left, right) {
  const [a, b] = [left, right].map((lines) => lines.map((line) => line.trim().split(" ")[0]));
  const stride = b.length + 1;
  const fits = a.length * b.length <= MOST_ALIGNED_PAIRS;
  const common = new Uint16Array(fits ? (a.length + 1) * stride : 0);
  for (let i = a.length - 1; fits && i >= 0; i--) {
    for (let j = b.length - 1, at = i * stride + j; j >= 0; j--, at--) {
      common[at] = a[i] === b[j] ? common[at + stride + 1] + 1 : Math.max(common[at + stride], common[at + 1]);
    }
  }
  const rows = [];
  let [i, j, fromLeft, fromRight] = [0, 0, 0, 0];
  const flush = () => {
    while (fromLeft < i || fromRight < j) {
      rows.push([fromLeft < i ? left[fromLeft++] : "", fromRight < j ? right[fromRight++] : "", false]);
    }
  };
  while (i < a.length && j < b.length) {
    if (a[i] === b[j] || !fits) {
      flush();
      rows.push([left[i], right[j], a[i++] === b[j++]]);
      [fromLeft, fromRight] = [i, j];
    } else if (common[(i + 1) * stride + j] >= common[i * stride + j + 1]) i++;
    else j++;
  }
  [i, j] = [a.length, b.length];
  flush();
  return rows;
}

function chooseKernel(kernel) {
  state.kernel?.row?.classList.remove("chosen");
  kernel.row?.classList.add("chosen");
  state.kernel = kernel;
  show("assembly-title", [kernel.name]);
  const texts = data.assemblies[kernel.index];
  if (!texts) return show("assembly", [header(["To keep the page small, only kernels that changed more have assembly."])]);
  const rows = align(...texts.map((text) => text.trimEnd().split("\n"))).map(([left, right, same]) => {
    return html("tr", {}, [left, right].map((line) => html("td", { class: !same && line && "differs" }, [line])));
  });
  show("assembly", [header([`A: ${data.labels[0]}`, `B: ${data.labels[1]}`]), ...rows]);
}

function draw() {
  drawTotals();
  drawScatter();
  drawHistogram();
  return drawKernels();
}

show("heading", [`A: ${data.labels[0]}  →  B: ${data.labels[1]}`]);
const unmatched = [["A", data.missing], ["B", data.added]].filter(([, names]) => names.length);
const counts = unmatched.map(([side, names]) => `, ${number(names.length)} only in ${side} (listed at the end)`);
show("counts", [`${number(data.kernels.length)} kernels on both sides`, ...counts, "."]);
show("unmatched", unmatched.flatMap(([side, names]) =>
  [html("h2", {}, [`Only in ${side}`]), html("ul", {}, names.map((name) => html("li", {}, [name])))]));
byId("filter").addEventListener("input", drawKernels);
chooseKernel(draw()[0]);
