import { inspect } from 'node:util';
import { checkSerializer, type Serializer } from './serializer.js';

/** A row version or log position, from 0 to 2^64 - 1. A string holds it in decimal. */
export type Version = bigint | number | string;

/** Given to the constructor, these are the defaults for every call. */
export interface ReadOptions {
  /** How long a value is cached: 300,000. `Infinity` is no expiry; zero or less caches nothing. */
  ttlMs?: number | undefined;
  /** How long to wait for another caller's load, before loading without filling: 1,000. */
  waitMs?: number | undefined;
  /** While another caller loads, take a copy that has been out of date up to this long. */
  acceptStaleMs?: number | undefined;
  /** One caller reloads a value with less than this to live, while the others hit. */
  refreshWithinMs?: number | undefined;
  /** How long this caller's load may keep others waiting, in place of the server's setting. */
  leaseLifetimeMs?: number | undefined;
  /** `JSON` by default. */
  serializer?: Serializer | undefined;
}

export interface FetchOptions extends ReadOptions {
  /** Rejects the call at once with its reason, and gives up any lease. */
  signal?: AbortSignal | undefined;
}

export interface LeaseholdOptions extends ReadOptions {
  /** The silence after which a server is down: ioredis's `commandTimeout`, or 1,000. */
  timeoutMs?: number | undefined;
  /** How long reads leave a server alone after it failed: 100. */
  retryPauseMs?: number | undefined;
  /** Failed invalidations kept for each server: 100,000. Zero keeps none and never bypasses. */
  maxUndelivered?: number | undefined;
  /** Told of each failure that a call survived. Log it: a dead cache is otherwise only slow. */
  onError?: ((error: Error) => void) | undefined;
}

export interface InvalidateOptions {
  /** The version that was written. The server refuses a fill with a lower one, or with none. */
  version?: Version | undefined;
  /** Loads that begin within this time are not cached. */
  embargoMs?: number | undefined;
}

type Resolved<T> = { readonly [Name in keyof T]-?: Exclude<T[Name], undefined> };
export type ReadSettings = Resolved<ReadOptions>;
export type Settings = Resolved<Omit<LeaseholdOptions, 'onError'>>;

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const DEFAULTS: Settings = {
  ttlMs: 300_000,
  waitMs: 1000,
  acceptStaleMs: 0,
  refreshWithinMs: 0,
  leaseLifetimeMs: 0,
  serializer: JSON,
  timeoutMs: 1000,
  retryPauseMs: 100,
  maxUndelivered: 100_000,
};

const READ_NAMES = [
  'ttlMs',
  'waitMs',
  'acceptStaleMs',
  'refreshWithinMs',
  'leaseLifetimeMs',
  'serializer',
];

/** The options that each kind of call takes. */
export const NAMES = {
  cache: [...Object.keys(DEFAULTS), 'onError'],
  fetch: [...READ_NAMES, 'signal'],
  get: ['serializer'],
  set: ['ttlMs', 'serializer'],
  invalidate: ['version', 'embargoMs'],
} as const;

/** A misspelt option, such as `ttl`, would otherwise be ignored. */
export function checkNames(options: unknown, names: readonly string[]): void {
  if (typeof options !== 'object' || options === null) {
    throw new TypeError(`options must be an object, not ${inspect(options)}`);
  }
  for (const name in options) {
    if (!names.includes(name)) {
      throw new TypeError(`unknown option ${name}: expected ${names.join(', ')}`);
    }
  }
}

export function readSettings(
  options: ReadOptions | undefined,
  names: readonly string[],
  base: ReadSettings,
): ReadSettings {
  if (options === undefined) return base;
  checkNames(options, names);
  const { ttlMs, waitMs, acceptStaleMs, refreshWithinMs, leaseLifetimeMs, serializer } = options;
  return {
    ttlMs: ttlMs === undefined ? base.ttlMs : checkTtl(ttlMs),
    waitMs: wholeNumber('waitMs', waitMs, base.waitMs),
    acceptStaleMs: wholeNumber('acceptStaleMs', acceptStaleMs, base.acceptStaleMs),
    refreshWithinMs: wholeNumber('refreshWithinMs', refreshWithinMs, base.refreshWithinMs),
    leaseLifetimeMs: wholeNumber('leaseLifetimeMs', leaseLifetimeMs, base.leaseLifetimeMs),
    serializer: serializer === undefined ? base.serializer : checkSerializer(serializer),
  };
}

export function cacheSettings(options: LeaseholdOptions): Settings {
  const reading = readSettings(options, NAMES.cache, DEFAULTS);
  if (options.onError !== undefined) checkFunction('onError', options.onError);
  return {
    ...reading,
    timeoutMs: wholeNumber('timeoutMs', options.timeoutMs, DEFAULTS.timeoutMs, 1),
    retryPauseMs: wholeNumber('retryPauseMs', options.retryPauseMs, DEFAULTS.retryPauseMs),
    maxUndelivered: wholeNumber('maxUndelivered', options.maxUndelivered, DEFAULTS.maxUndelivered),
  };
}

/** A count or a duration, rounded up. */
export function wholeNumber(name: string, value: unknown, otherwise: number, least = 0): number {
  if (value === undefined) return otherwise;
  if (typeof value === 'number' && value >= least && value <= LONGEST_TIMER_MS) {
    return Math.ceil(value);
  }
  throw new RangeError(
    `${name} must be a number from ${least} to ${LONGEST_TIMER_MS}, not ${inspect(value)}`,
  );
}

function checkTtl(value: unknown): number {
  if (typeof value === 'number' && (value <= Number.MAX_SAFE_INTEGER || value === Infinity)) {
    return Math.ceil(value);
  }
  throw new RangeError(`ttlMs must be a number of milliseconds or Infinity, not ${inspect(value)}`);
}

export function checkVersion(version: Version): bigint {
  const exact =
    typeof version === 'bigint' ||
    (typeof version === 'string' ? /^\d+$/.test(version) : Number.isSafeInteger(version));
  if (exact && BigInt.asUintN(64, BigInt(version)) === BigInt(version)) return BigInt(version);
  throw new RangeError(
    'a version must be a bigint, a safe integer or a decimal string, from 0 to 2^64 - 1, ' +
      `not ${inspect(version)}`,
  );
}

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== 'function') throw new TypeError(`${name} must be a function`);
}

export function checkSignal(signal: AbortSignal): AbortSignal {
  if ('throwIfAborted' in Object(signal)) return signal;
  throw new TypeError('signal must be an AbortSignal');
}

export function checkKeys(keys: unknown): void {
  if (!Array.isArray(keys)) throw new TypeError('keys must be an array');
}
