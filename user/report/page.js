"use strict";
const report = JSON.parse(document.getElementById("data").textContent);
const MIB = 2 ** 20;
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// The only way that data enters the page, so it is always text.
function add(parent, tag, text = "", className = "") {
  const element = Object.assign(document.createElement(tag), { textContent: text, className });
  parent.append(element);
  return element;
}

function addOverall(main, { cells, values }) {
  const tiles = add(main, "div", "", "tiles");
  for (const [value, label] of [
    [cells.tasks, "tasks"],
    [cells.reserved_gb_hours, "GB-hours reserved"],
    [cells.wasted_gb_hours, "GB-hours wasted"],
    [values.wasted_percent === null ? "-" : `${values.wasted_percent.toFixed(0)}%`, "wasted"],
    [cells.over_grant, "over their grant"],
  ]) {
    const tile = add(tiles, "div", "", "tile");
    add(tile, "b", value);
    tile.append(label);
  }
  for (const [count, caveat] of [
    [values.estimated_grants, "The grant is an estimate for"],
    [values.unknown_waste, "Waste is unknown, and left out, for"],
    [values.partial, "Only part of the life was seen of"],
  ]) {
    if (count) add(main, "p", `${caveat} ${plural(count, "task")}.`, "faint");
  }
}

function addCell(line, column, { cells, values }, mostWaste) {
  const text = cells[column.name];
  const detail = report.jobs.findIndex(
    (job) => column.text && job.job === text && (job.user ?? "-") === cells.user,
  );
  const cell = add(line, "td", detail < 0 ? text : "", column.text ? "text" : "");
  if (detail >= 0) add(cell, "a", text).href = `#job-${detail}`;
  if (column.text) cell.title = text;
  if (column.name === "over_grant" && values.over_grant) cell.className = "alarm";
  if (column.name === "wasted_gb_hours") {
    cell.className = "bar";
    cell.style.setProperty("--share", `${(100 * values.wasted_gb_hours) / (mostWaste || 1)}%`);
  }
}

const CAVEATS = ["estimated_grants", "unknown_waste", "partial"];

function addRanking(main, { by, limit, columns: allColumns, rows }) {
  const columns = allColumns.filter(
    ({ name }) => !CAVEATS.includes(name) || rows.some((row) => row.values[name]),
  );
  const section = add(main, "section");
  section.id = `by-${by}`;
  add(section, "h2", `Waste by ${by}${rows.length === limit ? `: the first ${limit}` : ""}`);
  const table = add(add(section, "div", "", "scroll"), "table");
  const head = add(add(table, "thead"), "tr");
  for (const column of columns) add(head, "th", column.heading, column.text ? "text" : "");
  const body = add(table, "tbody");
  const mostWaste = rows.reduce((most, row) => Math.max(most, row.values.wasted_gb_hours), 0);
  for (const row of rows) {
    const line = add(body, "tr");
    for (const column of columns) addCell(line, column, row, mostWaste);
  }
}

function addChart(parent, datasets, xTitle, yTitle) {
  const canvas = add(add(parent, "div", "", "chart"), "canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", `${yTitle} against ${xTitle}`);
  const axis = (text) => ({ beginAtZero: true, title: { display: true, text } });
  const label = ({ raw, dataset }) =>
    `${raw.name ?? dataset.label}: ${raw.y.toFixed(1)} at ${raw.x.toFixed(1)}`;
  new Chart(canvas, {
    type: "scatter",
    data: { datasets: datasets.filter((dataset) => dataset.data.length) },
    options: {
      animation: false,
      maintainAspectRatio: false,
      scales: { x: axis(xTitle), y: { ...axis(yTitle), grace: "5%" } },
      plugins: { legend: { labels: { usePointStyle: true, boxHeight: 8 } }, tooltip: { callbacks: { label } } },
    },
  });
}

function dots(label, name, data, pointStyle = "circle") {
  const ink = colour(name);
  return { label, data, pointStyle, pointRadius: 4, borderColor: ink, backgroundColor: `${ink}88` };
}

function line(label, name, data, borderDash = []) {
  const known = data.filter(({ y }) => Number.isFinite(y));
  return { ...dots(label, name, known, "line"), showLine: true, pointRadius: 0, borderWidth: 2, borderDash };
}

// A kind of task with no input, such as a reducer, is drawn against its wall time.
function addCharts(section, kind) {
  const bySplit = kind.advised.length > 0;
  const [xField, unit] = bySplit ? ["input_bytes", MIB] : ["wall_ns", 1e9];
  const xTitle = bySplit ? "split (MiB)" : "wall time (s)";
  const points = kind.points.filter((point) => point[xField] !== null);
  const place = (chosen, height) =>
    points.filter(chosen).map((point) => ({
      x: point[xField] / unit,
      y: height(point),
      name: [point.id, point.end_reason].filter(Boolean).join(", "),
    }));
  const peak = (point) => point.peak_memory_bytes / MIB;
  const right = Math.max(...points.map((point) => point[xField] / unit));
  const across = (height) => [0, right].map((x) => ({ x, y: height(x) }));
  const advised = bySplit
    ? kind.advised.map(([bytes, y]) => ({ x: bytes / MIB, y }))
    : across(() => kind.request_mb);

  const charts = add(section, "div", "", "charts");
  const memory = [
    dots("peak", "peak", place((point) => !point.end_reason, peak)),
    dots("did not finish", "bad", place((point) => point.end_reason, peak), "triangle"),
    line("configured", "configured", across(() => kind.configured_mb), [6, 4]),
    line("rule", "by-rule", across((x) => x * MIB * (kind.rule_mb_per_byte ?? NaN)), [2, 3]),
    line("advised", "advised", advised),
  ];
  addChart(charts, memory, xTitle, "memory (MB)");
  if (kind.gc_share !== null) {
    const shares = place(
      (point) => point.gc_time_ms !== null && point.wall_ns > 0,
      (point) => (100 * point.gc_time_ms * 1e6) / point.wall_ns,
    );
    const label = `GC share: ${(100 * kind.gc_share).toFixed(1)}% in all`;
    addChart(charts, [dots(label, "peak", shares)], xTitle, "GC (% of wall time)");
  }
  if (points.length < kind.tasks) {
    add(section, "p", `${points.length} of ${plural(kind.tasks, "task")} are drawn.`, "faint");
  }
}

function addAdvice(section, kind) {
  if (kind.request_mb !== null) {
    const heap = kind.heap_mb === null ? "" : `, with a heap of ${kind.heap_mb} MB`;
    add(add(section, "p"), "b", `Ask for ${kind.request_mb} MB${heap}.`);
  }
  if (kind.options) {
    const row = add(section, "div", "", "copy");
    const code = add(row, "code", kind.options);
    const button = add(row, "button", "Copy");
    // The newer clipboard interface is missing from a page that is served without TLS.
    button.onclick = () => {
      getSelection().selectAllChildren(code);
      button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
    };
  }
  add(section, "p", kind.reason, "faint");
}

function addJob(main, job, index) {
  const section = add(main, "section");
  section.id = `job-${index}`;
  add(section, "h2", job.key);
  const facts = [job.job !== job.key && job.job, job.user && `submitted by ${job.user}`];
  add(section, "p", facts.filter(Boolean).join(", "), "faint");
  for (const kind of job.kinds) {
    add(section, "h3", `${kind.kind}: ${plural(kind.tasks, "task")}`);
    addCharts(section, kind);
    addAdvice(section, kind);
  }
}

function draw(main) {
  Chart.defaults.color = colour("faint");
  Chart.defaults.borderColor = colour("rule");
  const selection = Object.entries(report.selection).filter(([, value]) => value !== null);
  const scope = selection.map((pair) => pair.join(" ")).join(", ") || "all records";
  add(main, "p", `taskmeter, ${report.made}: ${scope}. Waste is (grant - peak) x wall time.`, "faint");
  if (!report.overall) {
    add(add(main, "section"), "p", "No records match.");
    return;
  }
  addOverall(main, report.overall);
  const [first, ...others] = report.rankings;
  addRanking(main, first);
  // Of one job, the totals by user and by queue only repeat that row.
  if (report.selection.job === null) others.forEach((ranking) => addRanking(main, ranking));
  report.jobs.forEach((job, index) => addJob(main, job, index));
}

draw(document.querySelector("main"));
