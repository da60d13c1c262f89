// Fetches dashboard.json once a second, and has it drawn.

import {showAdvice} from './advice.js';
import {showDetails} from './details.js';
import {duration, show, update, whole} from './dom.js';
import {showPlots} from './plots.js';

function render(state) {
  document.title = `Leasehold ${state.name}`;
  const facts = [
    state.name, `up ${duration(state.uptime)}`, `default guard: ${state.guard}`,
    `connections: ${whole(state.connections)}`
  ];
  show('facts', [new Text(facts.join('  ·  '))]);
  showAdvice(state);
  showDetails(state);
  showPlots(state);
}

async function fetchState() {
  try {
    const response = await fetch('dashboard.json', {signal: AbortSignal.timeout(5000)});
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

async function refresh(answeredAt) {
  const state = await fetchState();
  setTimeout(refresh, 1000, state ? new Date() : answeredAt);
  const since = answeredAt ? ` What you see is from ${answeredAt.toLocaleTimeString()}.` : '';
  const status = document.getElementById('status');
  status.className = state ? 'dot green' : 'lost';
  update(status, [new Text(state ? 'Live' : `The server does not answer.${since} Trying again.`)]);
  document.querySelector('main').classList.toggle('outdated', !state);
  if (state) render(state);
}

refresh();
