// Draws dashboard.json once a second. Whatever the server sends is only ever added as text.

const PLOTS = [
  {
    title: 'All reads',
    note: 'Per second, from every client.',
    series: [['hits', 'Hits', 'green'], ['misses', 'Misses', 'grey']],
  },
  {
    title: 'The four answers',
    note: 'Per second, to clients that take leases. Log scale.',
    logarithmic: true,
    idle: 'No client is taking leases',
    series: [
      ['leaseHits', 'Hit', 'green'],
      ['leaseGrants', 'Lease', 'blue'],
      ['leaseWaits', 'Wait', 'amber'],
      ['leaseStale', 'Stale', 'violet'],
    ],
  },
  {
    title: 'Queries spared',
    note: 'Misses a second, spared a query or not.',
    series: [['spared', 'Spared', 'green'], ['herd', 'Repeated by a herd', 'amber']],
  },
  {
    title: 'Refused fills',
    note: 'Fills a second that came after an invalidation.',
    series: [
      ['refused', 'By leases', 'blue'],
      ['stopped', 'By the guard', 'green'],
      ['shortLived', 'Cut short', 'violet'],
      ['letIn', 'Let in', 'red'],
    ],
  },
  {
    title: 'Waiting time',
    note: 'Milliseconds that readers waited for another\'s load.',
    idle: 'No reader has waited',
    series: [['meanWait', 'Mean', 'blue'], ['p99Wait', '99% within', 'violet']],
  },
  {
    title: 'Evictions',
    note: 'Live items dropped per second to make room.',
    idle: 'Nothing is being evicted',
    series: [['evictions', 'Evicted', 'violet']],
  },
];

const MEMORY_PARTS = [
  ['items', 'Items', 'green'],
  ['stale', 'Stale copies', 'violet'],
  ['index', 'Index', 'blue'],
  ['leases', 'Leases', 'amber'],
  ['dead', 'Reclaimable', 'grey'],
];

const MAX_VERDICTS = 6;
const MAX_PREFIXES = 100;

const whole = new Intl.NumberFormat('en').format;
const short =
    new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3}).format;

function bytes(count) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), units.length - 1);
  return `${Number((count / 1024 ** power).toFixed(1))} ${units[power]}`;
}

function duration(milliseconds) {
  const units = [['d', 86400e3], ['h', 3600e3], ['min', 60e3], ['s', 1e3]];
  const [unit, size] = units.find(([, length]) => milliseconds >= 2 * length) ?? ['ms', 1];
  return `${Math.round(milliseconds / size)} ${unit}`;
}

// html('p.note.red', 'text', child)
function html(description, ...children) {
  const [tag, ...classes] = description.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children);
  return node;
}

function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function table(headings, rows) {
  const row = (tag, cells) => html('tr', ...cells.map((cell) => html(tag, cell)));
  return html('table', row('th', headings), ...rows.map((cells) => row('td', cells)));
}

// Leaves alone what has not changed, so that a selection in it survives.
function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) {
      parent.append(child);
    } else if (old.isEqualNode(child)) {
      return;
    } else if (old.hasChildNodes() && old.cloneNode().isEqualNode(child.cloneNode())) {
      update(old, [...child.childNodes]);
    } else {
      old.replaceWith(child);
    }
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function show(id, children, whenEmpty) {
  update(document.getElementById(id), children.length ? children : [html('p.empty', whenEmpty)]);
}

function verdictCard({kind, title, evidence, advice, setting}) {
  const words = html('div', html('h2', title), html('p', evidence), html('p.note', advice));
  const card = html(`article.verdict.${kind}`, words);
  if (setting) {
    const where = setting.startsWith('--') ? 'Restart with' : 'Add to --config, then SIGHUP';
    card.append(html('div.fix', html('p.note', where), html('pre', setting)));
  }
  return card;
}

function verdictCards(verdicts) {
  const cards = verdicts.slice(0, MAX_VERDICTS).map(verdictCard);
  const more = verdicts.length - cards.length;
  return more ? [...cards, html('p.note', `${more} more: see Prefixes below.`)] : cards;
}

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

function chart({title, series, logarithmic, idle}, history, width) {
  const [left, floor, ceiling] = [36, 104, 6];
  const span = [30e3, 60e3, 120e3].find((length) => length >= (history.age[0] ?? 0)) ?? 300e3;
  const peak = Math.max(0, ...series.flatMap(([name]) => history[name]));
  const ticks = ticksFor(peak, logarithmic);
  const scale = logarithmic ? Math.log1p : (value) => value;
  const x = (age) => left + (width - left) * Math.max(0, 1 - age / span);
  const y = (value) => floor - (floor - ceiling) * scale(value) / scale(ticks.at(-1));
  const label = (text, at, height, anchor) =>
      svg('text', {'x': at, 'y': height, 'text-anchor': anchor}, text);

  const grid = ticks.flatMap(
      (tick) =>
          [svg('line', {x1: left, x2: width, y1: y(tick), y2: y(tick)}),
           label(short(tick), left - 6, y(tick) + 4, 'end')]);
  const lines = series.flatMap(([name, , tone]) => {
    if (!history[name].some(Boolean)) return [];
    const points = history[name].map((value, index) => `${x(history.age[index])},${y(value)}`);
    const corners = `${x(history.age.at(-1))},${floor} ${x(history.age[0])},${floor}`;
    return [
      svg('polygon', {class: tone, points: `${points.join(' ')} ${corners}`}),
      svg('polyline', {class: tone, points: points.join(' ')}),
    ];
  });
  if (peak === 0) lines.push(label(idle ?? 'None', (left + width) / 2, floor - 18, 'middle'));
  return svg(
      'svg', {'role': 'img', 'aria-label': title}, ...grid, ...lines,
      label(`${duration(span)} ago`, left, floor + 15, 'start'),
      label('now', width, floor + 15, 'end'));
}

function plotCard(plot, history, width) {
  const legend = plot.series.map(
      ([name, label, tone]) =>
          html(`span.dot.${tone}`, `${label} `, html('b', short(history[name].at(-1) ?? 0))));
  return html(
      'article', html('h2', plot.title), html('p.note', plot.note), chart(plot, history, width),
      html('p.legend', ...legend));
}

function showPlots(history) {
  const draw = (width) => show('plots', PLOTS.map((plot) => plotCard(plot, history, width)));
  const drawn = () => document.querySelector('#plots svg');
  if (!drawn()) draw(300);  // Only a laid-out card can say how wide a plot may be.
  draw(drawn().getBoundingClientRect().width);
}

function prefixTable(prefixes) {
  const letIn = (row) => Math.max(0, row.stale - row.stopped);
  const marked = (count, tone) => count ? html(`b.${tone}`, whole(count)) : '0';
  const worstFirst = (a, b) => letIn(b) - letIn(a) || b.herd - a.herd || b.misses - a.misses;
  const cells = (row) =>
      [row.prefix ? html('code', row.prefix) : 'no prefix',
       row.guard,
       whole(row.misses),
       marked(row.herd, 'amber'),
       marked(letIn(row), 'red'),
       marked(row.stopped + row.presumed + row.refused, 'green'),
       marked(row.spared, 'green'),
  ];
  const headings =
      ['Prefix', 'Guard', 'Plain misses', 'In a herd', 'Stale sets', 'Refused', 'Spared'];
  const rows = prefixes.sort(worstFirst).slice(0, MAX_PREFIXES).map(cells);
  return rows.length ? [table(headings, rows)] : [];
}

function contendedTable(keys) {
  const rows = keys.map(({key, collisions}) => [html('code', key), whole(collisions)]);
  return rows.length ? [table(['Key', 'Misses'], rows)] : [];
}

function timeline({key, filler, invalidator, missed, invalidated, set, stopped}) {
  const tone = stopped ? 'green' : 'red';
  const share = Math.min(0.95, Math.max(0.05, (invalidated - missed) / Math.max(1, set - missed)));
  const mark = (colour, at) => styled(html(`i.${colour}`), {left: `${100 * at}%`});
  const step = (colour, text, who) => html(`span.dot.${colour}`, text, html('small', who));
  return html(
      'div.incident',
      html(
          'p', html('code', key), html('span.note', new Date(set).toLocaleString()),
          html(`b.${tone}`, stopped ? 'stopped' : 'let in')),
      html('div.track', mark('blue', 0), mark('amber', share), mark(tone, 1)),
      html(
          'div.steps', step('blue', 'miss', filler),
          step('amber', `invalidated +${duration(invalidated - missed)}`, invalidator),
          step(tone, `set +${duration(set - missed)}`, filler)));
}

function memoryUse({memory, items, evictions}) {
  const used = MEMORY_PARTS.reduce((sum, [name]) => sum + memory[name], 0);
  const piece = ([name, , tone]) =>
      styled(html(`i.${tone}`), {width: `${100 * memory[name] / memory.limit}%`});
  const row = ([name, label, tone]) => [html(`span.dot.${tone}`, label), bytes(memory[name])];
  return [
    html('p.note', `${whole(items)} items, ${whole(evictions)} evicted so far.`),
    html('div.bar', ...MEMORY_PARTS.map(piece)),
    table(['In use', `${bytes(used)} of ${bytes(memory.limit)}`], MEMORY_PARTS.map(row)),
  ];
}

function render(state) {
  document.title = `Leasehold ${state.name}`;
  const facts = [
    state.name, `up ${duration(state.uptime)}`, `default guard: ${state.guard}`,
    `connections: ${whole(state.connections)}`
  ];
  show('facts', [new Text(facts.join('  ·  '))]);
  show('verdicts', verdictCards(state.verdicts));
  showPlots(state.history);
  show('incidents', state.incidents.map(timeline), 'None so far.');
  show('prefixes', prefixTable(state.prefixes), 'Prefixes appear with their first miss.');
  show('contended', contendedTable(state.contended), 'None so far.');
  show('memory', memoryUse(state));
}

async function fetchState() {
  try {
    const response = await fetch('dashboard.json', {signal: AbortSignal.timeout(5000)});
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

async function refresh() {
  const state = await fetchState();
  setTimeout(refresh, 1000);
  const status = document.getElementById('status');
  status.className = state ? 'dot green' : 'dot red';
  update(status, [new Text(state ? 'Live' : 'The server does not answer; retrying')]);
  document.querySelector('main').classList.toggle('outdated', !state);
  if (state) render(state);
}

refresh();
