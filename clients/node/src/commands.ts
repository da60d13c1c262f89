import type { ReadSettings } from './options.js';
import type { Payload } from './serializer.js';

export type Command = readonly [name: string, ...words: Payload[]];

/** The reply to LEASE.GET. Its words are Buffers for a binary serializer. */
export type Lookup = readonly [
  answer: Payload,
  value: Payload | null,
  token: Payload | null,
  floor: Payload | null,
];

/** Here and below, `name` is a key as the server knows it, with the client's `keyPrefix`. */
export interface Invalidation {
  readonly name: string;
  readonly prefix?: boolean;
  readonly version?: bigint | undefined;
  readonly embargoMs?: number;
}

export interface LookupFlags {
  readonly acceptsStale: boolean;
  readonly mayRefresh: boolean;
  readonly renew: boolean;
}

export function lookUp(name: string, settings: ReadSettings, flags: LookupFlags): Command {
  const { acceptStaleMs, refreshWithinMs, leaseLifetimeMs } = settings;
  const command: [string, ...string[]] = ['LEASE.GET', name];
  if (acceptStaleMs && flags.acceptsStale) command.push('STALE', String(acceptStaleMs));
  if (leaseLifetimeMs) command.push('LIFETIME', String(leaseLifetimeMs));
  if (flags.renew) command.push('RENEW');
  else if (refreshWithinMs && flags.mayRefresh) command.push('REFRESH', String(refreshWithinMs));
  return command;
}

export function fill(
  name: string,
  token: Payload,
  payload: Payload,
  ttlMs: number,
  version: bigint | undefined,
): Command {
  const versioning = version === undefined ? [] : ['VERSION', String(version)];
  return ['LEASE.SET', name, token, payload, ...expiry(ttlMs), ...versioning];
}

export function release(name: Payload, token: Payload): Command {
  return ['LEASE.RELEASE', name, token, 'NOW'];
}

export function set(name: string, payload: Payload, ttlMs: number): Command {
  return ['SET', name, payload, ...expiry(ttlMs)];
}

export function invalidate({ name, prefix, version, embargoMs }: Invalidation): Command {
  const flags = [];
  if (prefix) flags.push('PREFIX');
  if (version !== undefined) flags.push('VERSION', String(version));
  if (embargoMs) flags.push('EMBARGO', String(embargoMs));
  return flags.length === 0 ? ['DEL', name] : ['LEASE.INVALIDATE', name, ...flags];
}

// A fill with a past expiry answers the parked readers and stores nothing.
function expiry(ttlMs: number): string[] {
  if (ttlMs === Infinity) return [];
  return ttlMs > 0 ? ['PX', String(ttlMs)] : ['PXAT', '1'];
}
