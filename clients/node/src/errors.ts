/** The base of every error that this package makes, apart from those for bad arguments. */
export class LeaseholdError extends Error {
  override name = 'LeaseholdError';
}

/** A server is down or silent, or is being bypassed. */
export class UnavailableError extends LeaseholdError {
  override name = 'UnavailableError';
}

/** A server answered with an error. */
export class RejectedError extends LeaseholdError {
  override name = 'RejectedError';

  /** @param permanent Whether the same request would be refused again. */
  constructor(
    message: string,
    readonly permanent = false,
  ) {
    super(message);
  }
}

/** A server refused the login, or wants one. */
export class LoginError extends RejectedError {
  override name = 'LoginError';
}

/** A server lacks the LEASE commands. */
export class UnsupportedError extends RejectedError {
  override name = 'UnsupportedError';
}

/** Tells the application of a failure that a call survived. Never throws. */
export type Report = (error: unknown) => void;

/**
 * Our error for one of a Redis client's. An error reply is not kept as the cause, since ioredis
 * attaches the command's arguments to it, which may hold a password.
 */
export function translate(error: unknown, server: string): LeaseholdError {
  // A server may repeat the arguments of a command that it does not know, and HELLO's hold a login.
  const message = describe(error).replace(/, with args beginning with:.*/s, '');
  if (/^(NOAUTH|WRONGPASS) /.test(message)) {
    return new LoginError(`${server} refused the login: ${message}`);
  }
  if (/^ERR unknown command .LEASE\./i.test(message)) {
    const remedy = "point the client at leasehold-server's --redis-port";
    return new UnsupportedError(`${server} has no LEASE commands: ${remedy}`, true);
  }
  if (message.startsWith('ERR max number of clients')) {
    return new UnavailableError(`${server} is unavailable: ${message}`);
  }
  // Only the server's replies begin with a word in capitals.
  if (/^[A-Z]{3,} /.test(message)) {
    return new RejectedError(`${server} answered: ${message}`, message.startsWith('ERR '));
  }
  return new UnavailableError(`${server} is unavailable: ${message}`, { cause: error });
}

export function describe(error: unknown): string {
  if (typeof error !== 'object' || error === null) return String(error);
  // Failing to connect to a name with several addresses gives a code and no message.
  const { message, code } = error as Partial<NodeJS.ErrnoException>;
  return message || code || error.constructor.name;
}

export function undecodable(key: string, cause: unknown): LeaseholdError {
  const message = `the cached value of ${JSON.stringify(key)} cannot be decoded`;
  return new LeaseholdError(`${message}: ${describe(cause)}`, { cause });
}
