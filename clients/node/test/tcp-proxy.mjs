import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Stands between a client and the server, and can stall or break their connections. */
export class TcpProxy {
  /** Everything that clients have sent. */
  sent = '';
  #pairs = new Set();
  #stalled = false;
  #broken = false;
  #listener = createServer({ noDelay: true }, (client) => this.#serve(client));

  async listen(target) {
    this.target = new URL(target);
    await once(this.#listener.listen(0, '127.0.0.1'), 'listening');
    this.address = `127.0.0.1:${this.#listener.address().port}`;
    this.url = `redis://${this.address}`;
    return this;
  }

  get connections() {
    return this.#pairs.size;
  }

  count(text) {
    return this.sent.toUpperCase().split(text.toUpperCase()).length - 1;
  }

  /** Requests wait here, as they would for a frozen server. */
  stall() {
    this.#stalled = true;
  }

  /** Connections are cut, and new ones too. */
  break() {
    this.#broken = true;
    for (const { client } of this.#pairs) client.destroy();
  }

  cutNewest() {
    [...this.#pairs].at(-1).client.destroy();
  }

  restore() {
    this.#stalled = this.#broken = false;
    for (const { server, held } of this.#pairs) server.write(Buffer.concat(held.splice(0)));
  }

  close() {
    this.break();
    this.#listener.close();
  }

  #serve(client) {
    if (this.#broken) return client.destroy();
    const server = connect({ host: '127.0.0.1', port: this.target.port, noDelay: true });
    const pair = { client, server, held: [] };
    this.#pairs.add(pair);
    server.pipe(client);
    client.on('data', (chunk) => {
      this.sent += chunk.toString('latin1');
      if (this.#stalled) pair.held.push(chunk);
      else server.write(chunk);
    });
    for (const socket of [client, server]) {
      socket
        .on('error', () => {})
        .on('close', () => {
          this.#pairs.delete(pair);
          client.destroy();
          server.destroy();
        });
    }
  }
}
