/** Stores values as UTF-8 text. `JSON` is one. */
export interface TextSerializer {
  readonly binary?: false;
  stringify(value: unknown): string;
  parse(text: string): unknown;
}

/** Stores values as bytes. */
export interface BinarySerializer {
  readonly binary: true;
  serialize(value: unknown): Uint8Array;
  deserialize(bytes: Buffer): unknown;
}

export type Serializer = TextSerializer | BinarySerializer;

/** A value as it travels. */
export type Payload = string | Buffer;

/** Stands for `undefined` on its way to waiting readers. It is never a key's current value. */
const UNDEFINED = '\0leasehold:undefined';

export function encode(serializer: Serializer, value: unknown): Payload {
  if (value === undefined) return UNDEFINED;
  const encoded: unknown = serializer.binary
    ? serializer.serialize(value)
    : serializer.stringify(value);
  if (typeof encoded === 'string') return encoded;
  // A copy, since the client may write it later, and a serializer may reuse its buffer.
  if (encoded instanceof Uint8Array) return Buffer.from(encoded);
  throw new TypeError(`the serializer gave no text or bytes for a value of type ${typeof value}`);
}

export function decode(serializer: Serializer, payload: Payload): unknown {
  if (payload.length === UNDEFINED.length && payload.toString() === UNDEFINED) return undefined;
  if (!serializer.binary) return serializer.parse(payload.toString());
  return serializer.deserialize(typeof payload === 'string' ? Buffer.from(payload) : payload);
}

/** A payload whose decoded value shares no memory with another caller's. */
export function copy(payload: Payload): Payload {
  return typeof payload === 'string' ? payload : Buffer.from(payload);
}

export function checkSerializer(serializer: Serializer): Serializer {
  const given = Object(serializer) as Record<string, unknown>;
  const methods = given.binary
    ? [given.serialize, given.deserialize]
    : [given.stringify, given.parse];
  if (methods.every((method) => typeof method === 'function')) return serializer;
  throw new TypeError(
    'serializer must be {stringify, parse} or {binary: true, serialize, deserialize}',
  );
}
