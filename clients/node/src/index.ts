export { Leasehold } from './cache.js';
export type { FetchMessage, ErrorMessage, Undelivered } from './cache.js';
export type { RedisClient } from './connections/link.js';
export {
  LeaseholdError,
  LoginError,
  RejectedError,
  UnavailableError,
  UnsupportedError,
} from './errors.js';
export { versioned } from './loads.js';
export type { BatchLoader, Load, Loader, Versioned } from './loads.js';
export type {
  FetchOptions,
  InvalidateOptions,
  LeaseholdOptions,
  ReadOptions,
  Version,
} from './options.js';
export type { Origin } from './read-call.js';
export type { BinarySerializer, Serializer, TextSerializer } from './serializer.js';
