import { type IoRedis, IoRedisAdapter } from './ioredis.js';
import type { Adapter } from './adapter.js';
import { type NodeRedis, NodeRedisAdapter } from './node-redis.js';

/** Recognises a client by its shape, since neither package is a dependency. */
export function adapt(client: unknown): Adapter {
  const shape = Object(client) as Record<string, unknown>;
  const options = Object(shape.options) as Record<string, unknown>;
  if (
    shape.isCluster ||
    options.sentinels ||
    'getSlotMaster' in shape ||
    'nodeClient' in shape ||
    'getMasterNode' in shape
  ) {
    throw new TypeError(
      'Leasehold has no cluster or sentinel mode: pass a list of plain clients, one for each server',
    );
  }
  if ('callBuffer' in shape && 'status' in shape) return new IoRedisAdapter(client as IoRedis);
  if ('withTypeMapping' in shape && 'unref' in shape)
    return new NodeRedisAdapter(client as NodeRedis);
  throw new TypeError(
    'expected a client from createClient() of node-redis 5 or 6, or from new Redis() of ioredis ' +
      '5 or 6, and not a pool, a promise or a URL',
  );
}
