// An HTTP server with many clients at once, a cluster worker, UDP and a Unix socket.
const cluster = require('cluster'), dgram = require('dgram'), http = require('http'), net = require('net');
const { once } = require('events');

async function main() {
  const server = http.createServer((request, response) => request.pipe(response)).listen(0);
  await once(server, 'listening');
  const url = `http://localhost:${server.address().port}/`;
  const echo = async size => (await (await fetch(url, { method: 'POST', body: 'x'.repeat(size) })).text()).length;
  console.log('echoed', await Promise.all([...Array(20).keys()].map(n => echo(n * 50000))));
  server.close();
  server.closeAllConnections();
  await once(server, 'close');
  console.log('then', await once(net.connect(new URL(url).port, '127.0.0.1'), 'connect').catch(error => error.code));

  const udp = dgram.createSocket('udp4').bind(0);
  await once(udp, 'listening');
  udp.send('to myself', udp.address().port, '127.0.0.1');
  const [message, from] = await once(udp, 'message');
  console.log(`${message}`, from.address, from.port === udp.address().port);

  await once(net.createServer(peer => peer.end('by path')).listen('node.socket').unref(), 'listening');
  console.log(`${await once(net.connect('node.socket'), 'data')}`);

  const [{ port }] = await once(cluster.fork(), 'listening');
  console.log(`${await once(net.connect(port, '127.0.0.1'), 'data')}`);
  cluster.disconnect(() => process.exit());
}

if (cluster.isPrimary)
  main();
else
  net.createServer(peer => peer.end(`a worker serves ${peer.remoteAddress}`)).listen(0, '127.0.0.1');
