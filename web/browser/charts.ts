import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";

/** What views/chart.go sends. The server words every value, so both drawings say the same. */
interface Series {
  times: number[];
  values: (number | null)[];
  labels: string[];
  from: number;
  to: number;
  ticks: { value: number; label: string }[];
}

const day = 86_400;
const timeSteps = [10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, day, 2 * day, 5 * day, 10 * day];

/** Draws each chart over the server's picture of it, and returns the way to draw them again. */
export function startCharts(): () => void {
  const redraws = [...document.querySelectorAll<HTMLElement>(".chart")].map(startChart);
  const redraw = () => redraws.forEach((one) => one());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  return redraw;
}

function startChart(figure: HTMLElement): () => void {
  const holder = figure.querySelector<HTMLElement>(".plot");
  const readout = figure.querySelector<HTMLElement>(".readout");
  if (!holder || !readout) {
    throw new Error(`the chart ${figure.id} has no place to draw`);
  }
  const read = () => JSON.parse(figure.dataset.series ?? "") as Series;
  let series = read();
  // A canvas knows no custom properties, so the colours are those that the picture has come to.
  const colour = (part: string, property: "stroke" | "fill") => () => getComputedStyle(figure.querySelector(part) ?? figure)[property];
  const axis: uPlot.Axis = { stroke: colour("text", "fill"), font: `11px ${getComputedStyle(figure).fontFamily}`, ticks: { show: false } };
  const isBrief = () => series.to - series.from <= 180;
  const size = () => ({ width: holder.clientWidth, height: holder.clientHeight });

  const plot = new uPlot(
    {
      ...size(),
      padding: [8, 26, 0, 0],
      legend: { show: false },
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
      cursor: { y: false, drag: { x: false, y: false }, sync: { key: "charts" }, points: { size: 7 } },
      scales: {
        x: { range: () => [series.from, series.to] },
        y: { range: () => [0, series.ticks.at(-1)?.value ?? 1] },
      },
      axes: [
        {
          ...axis,
          size: 24,
          grid: { show: false },
          // Labels with seconds are wider, so only the shortest ranges have them.
          space: () => (isBrief() ? 70 : 46),
          incrs: () => timeSteps.filter((step) => step >= 60 || isBrief()),
          values: (_plot, splits, _axis, _space, step) => splits.map((at) => (at % day === 0 ? date(at) : clock(at, step < 60))),
        },
        {
          ...axis,
          size: 64,
          grid: { stroke: colour(".grid", "stroke"), width: 1 },
          splits: () => series.ticks.map((tick) => tick.value),
          values: () => series.ticks.map((tick) => tick.label),
        },
      ],
      series: [
        {},
        {
          stroke: colour(".line", "stroke"),
          fill: colour(".area", "fill"),
          width: 1.5,
          points: { show: false, size: 3, filter: () => lonePoints(series.values) },
        },
      ],
      hooks: {
        setCursor: [
          ({ cursor: { idx } }) => {
            const at = series.times[idx ?? -1];
            const when = (at: number) => (series.to - series.from > day ? `${date(at)} ${clock(at, false)}` : clock(at, true));
            readout.textContent = at === undefined ? "" : `${series.labels[idx ?? -1]} at ${when(at)}`;
          },
        ],
      },
    },
    [series.times, series.values],
    holder,
  );
  new ResizeObserver(() => plot.setSize(size())).observe(holder);
  return () => {
    series = read();
    plot.setData([series.times, series.values]);
  };
}

/** A value between two gaps has no line to be seen by. */
function lonePoints(values: Series["values"]): number[] {
  return values.flatMap((value, i) => (value !== null && values[i - 1] == null && values[i + 1] == null ? [i] : []));
}

function clock(seconds: number, exact: boolean): string {
  return new Date(seconds * 1000).toISOString().slice(11, exact ? 19 : 16);
}

function date(seconds: number): string {
  return new Date(seconds * 1000).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
}
