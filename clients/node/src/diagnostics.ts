import { channel } from 'node:diagnostics_channel';
import type { Leasehold } from './cache.js';
import { describe, LeaseholdError, type Report } from './errors.js';
import type { FetchOptions, LeaseholdOptions } from './options.js';
import type { Origin } from './read.js';

/** Published on the diagnostics channel `leasehold:fetch`, for each key that a call answers. */
export interface FetchMessage {
  readonly cache: Leasehold;
  readonly key: string;
  readonly origin: Origin;
  /** The object that the caller passed. */
  readonly options: FetchOptions | undefined;
}

/** Published on the diagnostics channel `leasehold:error`, for whatever `onError` is told. */
export interface ErrorMessage {
  readonly cache: Leasehold;
  readonly error: Error;
}

export const fetches = channel('leasehold:fetch');
const errors = channel('leasehold:error');

export function reporter(cache: Leasehold, onError: LeaseholdOptions['onError']): Report {
  return (cause) => {
    const error = cause instanceof Error ? cause : new LeaseholdError(describe(cause), { cause });
    errors.publish({ cache, error } satisfies ErrorMessage);
    try {
      onError?.(error);
    } catch (failure) {
      process.emitWarning(`Leasehold's onError threw: ${describe(failure)}`);
    }
  };
}
