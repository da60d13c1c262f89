# frozen_string_literal: true

require 'socket'

# A way to a server on loopback, with an address of its own. It can be broken.
class Relay
  # How many clients have connected.
  attr_reader :accepted

  def initialize(port)
    @listener = TCPServer.new('127.0.0.1', 0)
    @port = @listener.addr[1]
    @sockets = Queue.new
    @accepted = 0
    @broken = false
    @thread = Thread.new { loop { serve(@listener.accept, port) } }
  end

  def url = "redis://127.0.0.1:#{@port}"

  def address = "127.0.0.1:#{@port}/0"

  def broken
    @broken = true
    cut
    yield
  ensure
    @broken = false
  end

  def cut
    @sockets.pop.close until @sockets.empty?
  end

  def close
    @thread.kill.join
    @listener.close
    cut
  end

  private

  def serve(near, port)
    @accepted += 1
    return near.close if @broken

    far = TCPSocket.new('127.0.0.1', port)
    @sockets << near << far
    [[near, far], [far, near]].each { |from, to| Thread.new { pump(from, to) } }
  end

  def pump(from, to)
    to.setsockopt(:TCP, :NODELAY, true)
    loop { to.write(from.readpartial(65_536)) }
  rescue IOError, SystemCallError
    to.close
  end
end
