# frozen_string_literal: true

require 'leasehold'
require 'active_support/testing/time_helpers'
require 'active_support/core_ext/time'
require 'minitest/autorun'
require 'securerandom'
require_relative 'relay'

ActiveSupport::Cache.format_version = 7.1 if ActiveSupport.version >= Gem::Version.new('7.1')

# Each test has a namespace of its own, on the two servers that LEASEHOLD_URLS names. Their leases
# must outlast any wait here, so that one which is not given back fails the test.
class StoreTest < Minitest::Test
  include ActiveSupport::Testing::TimeHelpers

  URLS = ENV.fetch('LEASEHOLD_URLS').split
  RAILS = ActiveSupport::VERSION::STRING.to_f
  PATIENCE = 20

  # A fetch on another thread, whose block has begun and runs until it is given a value.
  Holder = Struct.new(:thread, :values_to_give) do
    def give(value)
      values_to_give << value
      thread.value
    end
  end

  def setup
    @namespace = SecureRandom.hex(4)
    @reported = []
    @cache = store
    @redis = Redis.new(url: URLS.first)
    @subscriber = ActiveSupport::Notifications.subscribe(/\Acache_(fetch_hit|generate)\./) do |*, payload|
      Thread.current[:origin] = payload[:origin]
    end
  end

  def teardown
    ActiveSupport::Notifications.unsubscribe(@subscriber)
    @redis.close
    @relay&.close
  end

  def store(kind = :leasehold_store, **options)
    defaults = { url: URLS.first, namespace: @namespace, read_timeout: PATIENCE,
                 error_handler: ->(exception:, **) { @reported << exception } }
    defaults[:wait] = PATIENCE if kind == :leasehold_store
    ActiveSupport::Cache.lookup_store(kind, defaults.merge(options))
  end

  def relay = @relay ||= Relay.new(URI(URLS.first).port)

  def full(key) = "#{@namespace}:#{key}"

  # The value and origin of a fetch, while the database holds +row+.
  def read(key, row, cache: @cache, **options)
    [cache.fetch(key, options) { row }, Thread.current[:origin]]
  end

  def holding(key, cache: @cache, **options)
    begun = Queue.new
    values = Queue.new
    thread = Thread.new do
      [cache.fetch(key, options) { (begun << true) && values.pop }, Thread.current[:origin]]
    ensure
      begun << false
    end
    assert begun.pop, 'the fetch ended without running its block'
    Holder.new(thread, values)
  end

  # A thread that runs the block, once it has parked at the server.
  def parked(&)
    before = parked_readers
    Thread.new(&).tap { eventually { parked_readers > before } }
  end

  # A thread that runs the block, once it has asked the server several times.
  def polling(&)
    before = lease_requests
    Thread.new(&).tap { eventually { lease_requests > before + 3 } }
  end

  def parked_readers = @redis.info('clients')['blocked_clients'].to_i

  def calls_of(command) = @redis.info('commandstats').dig(command, 'calls').to_i

  def lease_requests = calls_of('lease.get')

  def eventually
    deadline = Leasehold::TimeSpan.now + PATIENCE
    until yield
      flunk 'the condition never held' if Leasehold::TimeSpan.now > deadline
      sleep 0.002
    end
  end
end
