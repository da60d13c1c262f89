// The live plots. A pointer or the arrow keys choose the second whose values the legend shows.

import {duration, html, short, svg, update} from './dom.js';

const PLOTS = [
  {
    title: 'Reads',
    note: 'Per second, from every client.',
    always: true,
    series: [['hits', 'Hits', 'green'], ['misses', 'Misses', 'grey']],
  },
  {
    title: 'Outdated fills',
    note: 'Per second. They came after an invalidation.',
    series: [
      ['letIn', 'Let in', 'red'],
      ['possiblyStale', 'In doubt', 'amber'],
      ['refusedByGuard', 'Refused by the guard', 'green'],
      ['refused', 'By leases', 'blue'],
      ['shortLived', 'Cut short', 'violet'],
    ],
  },
  {
    title: 'Misses during a load',
    note: 'Per second. Each could wait, or take a copy.',
    series: [['spared', 'Spared a query', 'green'], ['herd', 'Repeated it', 'amber']],
  },
  {
    title: 'Answers to leased reads',
    note: 'Per second, on a log scale.',
    logarithmic: true,
    series: [
      ['leaseHits', 'Hit', 'green'],
      ['leaseGrants', 'Lease', 'blue'],
      ['leaseWaits', 'Wait', 'amber'],
      ['leaseStale', 'Stale', 'violet'],
    ],
  },
  {
    title: 'Waiting time',
    note: 'Milliseconds that readers waited for another\'s load.',
    series: [['meanWait', 'Mean', 'blue'], ['p99Wait', '99% within', 'violet']],
  },
  {
    title: 'Evictions',
    note: 'Live items dropped each second to make room.',
    series: [['evictions', 'Evicted', 'violet']],
  },
];

const [LEFT, FLOOR, CEILING] = [36, 104, 6];
const KEY_STEPS = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageUp: -10,
  PageDown: 10,
  Home: -Infinity,
  End: Infinity,
};

// The values at which to draw lines; the last is the top of the plot.
function ticksFor(peak, logarithmic) {
  const exponent = Math.log10(Math.max(peak, 2));
  if (logarithmic) {
    return [0, ...Array.from({length: Math.ceil(exponent)}, (_, power) => 10 ** (power + 1))];
  }
  const decade = 10 ** Math.floor(exponent);
  const top = [1, 2, 4, 6, 8, 10].find((step) => step * decade >= Math.max(peak, 2)) * decade;
  return [0, top / 2, top];
}

class Plot {
  #kind;
  #history;
  #uptime;
  #chosen = null;  // An uptime, so that the choice stays with its second as the plot moves.
  #canvas;
  #legend = html('p.legend');

  constructor(kind) {
    this.#kind = kind;
    this.#canvas = svg('svg', {'tabindex': 0, 'role': 'slider', 'aria-label': kind.title});
    this.card = html(
        'article', html('h2', kind.title), html('p.note', kind.note), this.#canvas, this.#legend);
    const on = (type, listener) => this.#canvas.addEventListener(type, listener);
    on('pointermove', (event) => this.#point(event));
    on('pointerdown', (event) => this.#point(event));
    on('pointerleave', ({pointerType}) => pointerType === 'touch' || this.#choose(null));
    on('blur', () => this.#choose(null));
    on('keydown', (event) => this.#press(event));
  }

  // Hides the plot while it has nothing to show.
  set(history, uptime) {
    [this.#history, this.#uptime] = [history, uptime];
    this.card.hidden = !this.#kind.always && this.#lines().length === 0;
  }

  draw() {
    if (this.card.hidden) return;
    const {age} = this.#history;
    const index = this.#index();
    const shown = this.#kind.always ? this.#kind.series : this.#lines();
    const when =
        this.#chosen === null || !age[index] ? 'now' : `${Math.round(age[index] / 1e3)} s ago`;
    const value = (name) => short(this.#history[name][index] ?? 0);
    update(this.#canvas, this.#chart(index));
    update(this.#legend, [
      ...shown.map(
          ([name, label, tone]) => html(`span.dot.${tone}`, `${label} `, html('b', value(name)))),
      html('span.soft', when),
    ]);
    Object.assign(this.#canvas, {
      ariaValueMin: 0,
      ariaValueMax: Math.max(0, age.length - 1),
      ariaValueNow: Math.max(0, index),
      ariaValueText: [when, ...shown.map(([name, label]) => `${label} ${value(name)}`)].join(', '),
    });
  }

  #lines() { return this.#kind.series.filter(([name]) => this.#history[name].some(Boolean)); }

  #span() {
    return [30e3, 60e3, 120e3].find((length) => length >= (this.#history.age[0] ?? 0)) ?? 300e3;
  }

  #nearest(wanted) {
    const distances = this.#history.age.map((age) => Math.abs(age - wanted));
    return distances.indexOf(Math.min(...distances));
  }

  #index() { return this.#nearest(this.#chosen === null ? 0 : this.#uptime - this.#chosen); }

  #choose(index) {
    const {age} = this.#history;
    const within = Math.max(0, Math.min(index, age.length - 1));
    this.#chosen = index === null || age.length === 0 ? null : this.#uptime - age[within];
    this.draw();
  }

  #point({clientX}) {
    const {right, width} = this.#canvas.getBoundingClientRect();
    this.#choose(this.#nearest(this.#span() * (right - clientX) / (width - LEFT)));
  }

  #press(event) {
    if (event.key === 'Escape') this.#choose(null);
    if (!(event.key in KEY_STEPS)) return;
    event.preventDefault();
    this.#choose(this.#index() + KEY_STEPS[event.key]);
  }

  #chart(index) {
    const history = this.#history;
    const {logarithmic} = this.#kind;
    const {width} = this.#canvas.getBoundingClientRect();
    const ticks =
        ticksFor(Math.max(0, ...this.#lines().flatMap(([name]) => history[name])), logarithmic);
    const scale = logarithmic ? Math.log1p : (value) => value;
    const span = this.#span();
    const x = (at) => LEFT + (width - LEFT) * Math.max(0, 1 - history.age.at(at) / span);
    const y = (value) => FLOOR - (FLOOR - CEILING) * scale(value) / scale(ticks.at(-1));
    const label = (text, at, height, anchor) =>
        svg('text', {'x': at, 'y': height, 'text-anchor': anchor}, text);

    const parts = [
      label(`${duration(span)} ago`, LEFT, FLOOR + 15, 'start'),
      label('now', width, FLOOR + 15, 'end'),
    ];
    for (const tick of ticks) {
      parts.push(
          svg('line', {x1: LEFT, x2: width, y1: y(tick), y2: y(tick)}),
          label(short(tick), LEFT - 6, y(tick) + 4, 'end'));
    }
    for (const [name, , tone] of this.#lines()) {
      const points = history[name].map((value, at) => `${x(at)},${y(value)}`).join(' ');
      parts.push(
          svg('polygon', {class: tone, points: `${points} ${x(-1)},${FLOOR} ${x(0)},${FLOOR}`}),
          svg('polyline', {class: tone, points}));
    }
    if (this.#chosen === null) return parts;
    const dot = ([name, , tone]) =>
        svg('circle', {class: tone, cx: x(index), cy: y(history[name][index]), r: 3.5});
    const cursor =
        svg('line', {class: 'cursor', x1: x(index), x2: x(index), y1: CEILING, y2: FLOOR});
    return [...parts, cursor, ...this.#lines().map(dot)];
  }
}

const plots = PLOTS.map((kind) => new Plot(kind));

export function showPlots({history, uptime}) {
  const section = document.getElementById('plots');
  if (!section.hasChildNodes()) section.append(...plots.map(({card}) => card));
  for (const plot of plots) plot.set(history, uptime);
  for (const plot of plots) plot.draw();  // Only now is each as wide as it will be.
}
