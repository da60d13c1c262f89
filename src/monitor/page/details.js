// The figures, tables and incidents.

import {bytes, duration, html, percent, short, show, styled, table, whole} from './dom.js';

const MOST_GROUPS = 100;
const MOST_INCIDENTS = 20;
const MEMORY_PARTS = [
  ['items', 'Items', 'green'],
  ['stale', 'Stale copies', 'violet'],
  ['index', 'Index', 'blue'],
  ['leases', 'Leases', 'amber'],
  ['dead', 'Reclaimable', 'grey'],
];
const MEMORY_FACTORS = {
  0.5: 'Half',
  1: 'As now',
  2: 'Double',
  4: 'Four times'
};

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const usedBytes = (memory) => sum(MEMORY_PARTS.map(([name]) => memory[name]));

function figures({history, hits, misses, memory, items, evictions}) {
  const lately = (name) => history[name].slice(-60);
  const mean = (name) => sum(lately(name)) / Math.max(1, lately(name).length);
  const reads = mean('hits') + mean('misses');
  const figure = (label, value, note) =>
      html('article', html('p.note', label), html('p.figure', value), html('p.note', note));
  return [
    figure(
        'Hit rate, last minute', percent(mean('hits'), reads),
        `${percent(hits, hits + misses)} in all`),
    figure('Reads a second', short(reads), `${short(mean('misses'))} of them miss`),
    figure('Memory', bytes(usedBytes(memory)), `of ${bytes(memory.limit)}, ${short(items)} items`),
    figure('Evictions a second', short(mean('evictions')), `${short(evictions)} in all`),
  ];
}

function groupTable(groups) {
  const busiestFirst = (a, b) => b.hits + b.misses - a.hits - a.misses || b.bytes - a.bytes;
  const cells = (group) =>
      [group.label ? html('code', group.label) : 'Other keys',
       group.role || '–',
       group.guard,
       short(group.items),
       bytes(group.bytes),
       short(group.hits),
       short(group.misses),
       percent(group.hits, group.hits + group.misses),
       short(group.evictions),
  ];
  const headings =
      ['Group', 'Used as', 'Guard', 'Items', 'Bytes', 'Hits', 'Misses', 'Hit rate', 'Evictions'];
  const rows = groups.sort(busiestFirst).slice(0, MOST_GROUPS).map(cells);
  return rows.length ? [table(headings, rows)] : [];
}

function memoryUse({memory, predictions}) {
  const piece = ([name, , tone]) =>
      styled(html(`i.${tone}`), {width: `${100 * memory[name] / memory.limit}%`});
  const part = ([name, label, tone]) =>
      html(`span.dot.${tone}`, `${label} `, html('b', bytes(memory[name])));
  const row =
      ({memory: factor,
        misses}) => [`${MEMORY_FACTORS[factor]}, ${bytes(factor * memory.limit)}`, percent(misses)];
  const unpredicted = 'What more memory would do is shown after enough reads, but not with -M.';
  return [
    html('div.bar', ...MEMORY_PARTS.map(piece)),
    html('p.legend', ...MEMORY_PARTS.map(part)),
    predictions.length ?
        table(['With this memory', 'Reads that would miss'], predictions.map(row)) :
        html('p.note.spaced', unpredicted),
  ];
}

function countTable(headings, rows) {
  const cells = ([name, count]) => [html('code', name), whole(count)];
  return rows.length ? [table(headings, rows.map(cells))] : [];
}

function timeline({label, filler, invalidator, missed, invalidated, set, stopped}) {
  const tone = stopped ? 'green' : 'red';
  const share = Math.min(0.95, Math.max(0.05, (invalidated - missed) / Math.max(1, set - missed)));
  const mark = (colour, at) => styled(html(`i.${colour}`), {left: `${100 * at}%`});
  const step = (colour, text, who) => html(`span.dot.${colour}`, text, html('small', who));
  return html(
      'div.incident',
      html(
          'p', html('code', label), html('span.note', new Date(set).toLocaleString()),
          html(`b.${tone}`, stopped ? 'stopped' : 'let in')),
      html('div.track', mark('blue', 0), mark('amber', share), mark(tone, 1)),
      html(
          'div.steps', step('blue', 'miss', filler),
          step('amber', `invalidated +${duration(invalidated - missed)}`, invalidator),
          step(tone, `set +${duration(set - missed)}`, filler)));
}

export function showDetails(state) {
  const refused = state.refusedCommands.map(({command, count}) => [command.toUpperCase(), count]);
  const contended = state.contended.map(({label, collisions}) => [label, collisions]);
  show('figures', figures(state));
  show('refused', countTable(['Command', 'Times'], refused.sort((a, b) => b[1] - a[1])));
  show('groups', groupTable(state.groups));
  show('memory', memoryUse(state));
  show('contended', countTable(['Key', 'Misses'], contended));
  // Under a pointer the rows stand still, or the one that is about to be copied would move away.
  if (!document.getElementById('incidents').matches(':hover')) {
    show('incidents', state.incidents.slice(0, MOST_INCIDENTS).map(timeline));
  }
}
