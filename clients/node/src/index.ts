export { Leasehold } from './cache.js';
export type { Undelivered } from './cache.js';
export type { RedisClient } from './connections/adapter.js';
export type { ErrorMessage, FetchMessage } from './diagnostics.js';
export {
  LeaseholdError,
  LoginError,
  RejectedError,
  UnavailableError,
  UnsupportedError,
} from './errors.js';
export { versioned } from './loader.js';
export type { BatchLoader, Load, Loader, Versioned } from './loader.js';
export type {
  FetchOptions,
  InvalidateOptions,
  LeaseholdOptions,
  ReadOptions,
  Version,
} from './options.js';
export type { Origin } from './read.js';
export type { BinarySerializer, Serializer, TextSerializer } from './serializer.js';
