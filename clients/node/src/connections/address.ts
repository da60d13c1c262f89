export interface Address {
  /** For people. It holds no login. */
  readonly name: string;
  /** As the C++ library spells it, to place keys. */
  readonly ringName: string;
}

interface SocketOptions {
  readonly host?: string | undefined;
  readonly port?: number | string | undefined;
  readonly path?: string | null | undefined;
}

const MEMCACHED_PORT = 11211;

export function addressOf(
  { host = 'localhost', port = 6379, path }: SocketOptions,
  database = 0,
): Address {
  const suffix = database ? `/${database}` : '';
  if (path) return { name: path + suffix, ringName: `${path}:0${suffix}` };
  return {
    name: `${host.includes(':') ? `[${host}]` : host}:${port}${suffix}`,
    ringName: (Number(port) === MEMCACHED_PORT ? host : `${host}:${port}`) + suffix,
  };
}
