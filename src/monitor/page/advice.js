// The verdicts, the advised policy, and what the page cannot see.

import {html, show} from './dom.js';

const MOST_CARDS = 5;
const MOST_LINES = 4;

function verdictCard({kind, title, evidence, advice, command}) {
  const card = html(`article.verdict.${kind}`, html('h2', title), html('p', evidence));
  if (advice) card.append(html('p.advice', advice));
  if (command) card.append(html('pre', command));
  return card;
}

function verdictLine({kind, title, evidence}) {
  return html(`p.verdict-line.dot.${kind}`, html('b', title), ' ', html('span.soft', evidence));
}

// The first has a card whatever it is. After it, what needs no action has only a line.
function verdictList([first, ...others]) {
  const isCalm = ({kind}) => ['protecting', 'clean', 'past'].includes(kind);
  const amiss = others.filter((verdict) => !isCalm(verdict));
  const lines = [...amiss.slice(MOST_CARDS - 1), ...others.filter(isCalm).slice(0, MOST_LINES)];
  const cards = [first, ...amiss.slice(0, MOST_CARDS - 1)].map(verdictCard);
  return lines.length ? [...cards, html('article', ...lines.map(verdictLine))] : cards;
}

function policyText(file) {
  const line = (text) => {
    // A rule's name may have a # of its own.
    const comment = text.startsWith('[') ? -1 : text.indexOf('#');
    if (comment < 0) return [`${text}\n`];
    return [text.slice(0, comment), html('span.soft', `${text.slice(comment)}\n`)];
  };
  return html('pre', ...file.trimEnd().split('\n').flatMap(line));
}

function policyParts({file, changes, howToLoad, flags}) {
  if (!changes) return [];
  const parts = [html('p.note', howToLoad), policyText(file)];
  if (flags) {
    parts.push(html(
        'p.note', 'While this server holds no sessions, locks or counters, flags do as much: ',
        html('code', flags)));
  }
  return parts;
}

export function showAdvice({verdicts, policy, blindSpots}) {
  show('verdicts', verdictList(verdicts));
  show('policy', policyParts(policy));
  show('blind-spots', blindSpots.map((spot) => html('li', spot)));
}

// A download works over plain HTTP, where the clipboard does not.
document.getElementById('save-policy').addEventListener('click', ({target}) => {
  const text = document.querySelector('#policy pre').textContent;
  target.href = `data:application/toml;charset=utf-8,${encodeURIComponent(text)}`;
});
