# frozen_string_literal: true

# Serves the protocol of drivers.py with a Rails cache store.

require 'json'
require 'logger'
require 'socket'
require 'active_support'
require 'active_support/cache'
require 'active_support/notifications'
require 'concurrent'

NEW_RAILS = ActiveSupport.version >= Gem::Version.new('7.1')

# The socket to the suite, and the lines that it sends to running loaders.
class Channel
  class << self
    attr_accessor :current
  end

  def initialize(path)
    @socket = UNIXSocket.new(path).set_encoding('UTF-8')
    @sending = Mutex.new
    @inboxes = Concurrent::Map.new
  end

  def say(**message)
    @sending.synchronize { @socket.write("#{JSON.generate(message)}\n") }
  end

  def inbox(id)
    @inboxes.compute_if_absent(id) { Queue.new }
  end

  def forget(id)
    @inboxes.delete(id)
  end

  def each_request
    @socket.each_line do |line|
      message = JSON.parse(line, symbolize_names: true)
      message[:to] ? inbox(message[:to]) << message : yield(message)
    end
  end

  def close
    @socket.close
  end
end

# One request, on the thread that calls #answer.
class Request
  OPTIONS = { ttl: :expires_in }.freeze
  ORIGINS = Concurrent::Delay.new do
    ActiveSupport::Notifications.subscribe(/\Acache_(fetch_hit|generate)\./) do |*, payload|
      Thread.current[:origin] = payload[:origin]
    end
  end

  def initialize(cache, message)
    @cache = cache
    @message = message
    @id, @key = message.values_at(:id, :key)
    @channel = Channel.current
  end

  def answer
    reply = { error: 'Cancelled: the thread was killed' }
    reply = send(@message[:op])
  rescue StandardError => e
    reply = { error: "#{e.class}: #{e.message}" }
  ensure
    @channel.forget(@id)
    @channel.say(id: @id, **reply)
  end

  private

  def fetch
    ORIGINS.value
    { value: @cache.fetch(@key, options) { query(@key) }, origin: Thread.current[:origin] }
  end

  def fetch_many
    keys = @message[:keys]
    { values: @cache.fetch_multi(*keys, options) { |key| query(key) }.values_at(*keys) }
  end

  def invalidate
    version = @message[:version]&.to_i
    if @message[:prefix]
      @cache.invalidate_prefix(@key, source_version: version)
    else
      version ? @cache.invalidate(@key, source_version: version) : @cache.delete(@key)
    end
    {}
  end

  def get
    { value: @cache.read(@key) }
  end

  def set
    @cache.write(@key, @message[:value], options)
    {}
  end

  def add
    { value: @cache.write(@key, @message[:value], unless_exist: true) ? true : false }
  end

  def recovered
    @cache.recovered
    {}
  end

  def time_hits
    started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    @message[:count].times { @cache.fetch(@key) { raise 'the key is not cached' } }
    { seconds: Process.clock_gettime(Process::CLOCK_MONOTONIC) - started }
  end

  def fork
    child = Process.fork do
      @channel.close
      serve(@cache, @message[:socket])
    end
    Process.detach(child)
    {}
  end

  def options
    (@message[:options] || {}).compact.transform_keys(OPTIONS)
  end

  def query(key)
    load = Leasehold.current_load if defined?(Leasehold)
    @channel.say(id: @id, load: [key], floor: load&.floor&.to_s)
    order = next_order
    load&.source_version = order[:version]&.to_i
    order[:values].first
  end

  def next_order
    until (order = @channel.inbox(@id).pop)[:op] == 'return'
      raise 'the query failed' if order[:op] == 'raise'

      order[:op] == 'cancel' ? Thread.current.kill : Request.new(@cache, order).answer
    end
    order
  end
end

def connection_options(settings)
  size, timeout = settings.values_at(:pool, :timeout)
  pool = NEW_RAILS ? { pool: { size: size, timeout: timeout } } : { pool_size: size, pool_timeout: timeout }
  tls = settings[:ca_file] ? { ssl_params: { ca_file: settings[:ca_file] } } : {}
  { url: settings[:urls], connect_timeout: timeout, read_timeout: timeout, write_timeout: timeout, **pool, **tls }
end

def memcached_store(settings)
  servers = settings[:urls].map { |url| url.delete_prefix('memcached://') }
  options = connection_options(settings).slice(:pool, :pool_size, :pool_timeout)
  ActiveSupport::Cache.lookup_store(:mem_cache_store, *servers,
                                    { socket_timeout: settings[:timeout], **options, **settings[:store_options] })
end

def redis_store(settings)
  error_handler = ->(exception:, **) { Channel.current.say(reported: "#{exception.class}: #{exception.message}") }
  options = { error_handler: error_handler, **connection_options(settings) }
  return ActiveSupport::Cache.lookup_store(:redis_cache_store, options) if settings[:stock]

  ActiveSupport::Cache.lookup_store(:leasehold_store, options.merge(settings.slice(:wait, :max_undelivered)))
end

def serve(cache, path)
  Channel.current = Channel.new(path)
  threads = Concurrent::CachedThreadPool.new
  Channel.current.each_request { |message| threads.post { Request.new(cache, message).answer } }
  exit!(0)
end

settings = JSON.parse(ARGV.fetch(0), symbolize_names: true)
ActiveSupport::Cache.format_version = 7.1 if NEW_RAILS
# Before Rails 7.1 the stock Redis store builds its pool at first use, and threads can race to it.
cache = settings[:urls].first.start_with?('memcached:') ? memcached_store(settings) : redis_store(settings).tap(&:redis)
serve(cache, settings[:socket])
