# frozen_string_literal: true

require_relative 'test_helper'
require 'delegate'

class OptionsTest < StoreTest
  OWN_POOL = (RAILS >= 7.1 ? { pool: false } : {}).freeze

  # A coder of the application's own.
  module Reversed
    def self.dump(entry) = Marshal.dump(entry).reverse

    def self.load(bytes) = Marshal.load(bytes.b.reverse) # rubocop:disable Security/MarshalLoad
  end

  def test_it_waits_on_every_kind_of_client
    connect = -> { Redis.new(url: URLS.first) }
    [connect, connect.call, ConnectionPool.new(size: 1, &connect), ConnectionPool::Wrapper.new(size: 1, &connect),
     Redis::Distributed.new([URLS.first])].each_with_index do |redis, key|
      cache = store(redis:, url: nil, **OWN_POOL)
      holder = holding(key, cache:)
      waiter = parked { read(key, 'again', cache:) }
      holder.give('v')
      assert_equal ['v', :waited], waiter.value
    end
  end

  def test_both_stores_place_and_encode_values_alike
    keys = ['é', "\xFF".b, 'a b', '{tag}1', 'long' * 400, *('a'..'t')]
    keys.delete("\xFF".b) if RAILS >= 8.1 # Its stock store cannot place such a key.
    [{}, { coder: Reversed }, { compress: false }, { namespace: -> { "#{@namespace}x" } }].each do |options|
      stores = %i[leasehold_store redis_cache_store].map { |kind| store(kind, url: URLS, **options) }
      [stores, stores.reverse].product(keys).each do |(writer, reader), key|
        value = [writer.class.name, key * 100]
        writer.fetch(key, force: true) { value }
        assert_equal value, reader.fetch(key) { flunk }
      end
    end
  end

  def test_an_exhausted_pool_costs_a_load
    pool = ConnectionPool.new(size: 1, timeout: 0.01) { Redis.new(url: URLS.first) }
    cache = store(redis: pool, **OWN_POOL)
    read('k', 'v1', cache:)
    assert_equal(['v2', :fallback], pool.with { Thread.new { read('k', 'v2', cache:) }.value })
    assert_equal [Leasehold::Unavailable], @reported.map(&:class)
  end

  def test_a_wrapper_that_might_rename_keys_is_refused
    cache = store(redis: SimpleDelegator.new(@redis))
    assert_match(/not a SimpleDelegator/, assert_raises(ArgumentError) { cache.fetch('k') { flunk } }.message)
  end

  def test_bad_options_are_named
    %i[wait accept_stale refresh_within lease_lifetime retry_pause max_undelivered].each do |name|
      assert_match(/\A#{name} /, assert_raises(ArgumentError) { store(name => -1) }.message)
    end
    [Float::INFINITY, Float::NAN, '1'].each { |wait| assert_raises(ArgumentError) { read('k', 'v', wait:) } }
    assert_raises(ArgumentError) { @cache.invalidate('k', source_version: 2**64) }
    assert_raises(ArgumentError) { @cache.invalidate('k', embargo: -1) }
    assert_raises(ArgumentError) { @cache.invalidate_prefix('', namespace: nil) }
    assert_raises(ArgumentError) { @cache.invalidate_prefix('long' * 400) }
  end

  def test_the_store_s_options_are_the_defaults_of_its_calls
    cache = store(accept_stale: 9.seconds, lease_lifetime: 1.minute)
    cache.write('k', 'v1')
    cache.delete('k')
    holder = holding('k', cache:)
    assert_equal ['v1', :stale], read('k', 'v2', cache:)
    assert_equal ['v2', :fallback], read('k', 'v2', cache:, accept_stale: nil, wait: 0)
    holder.give('v2')
  end

  def test_a_short_lease_lifetime_lets_another_reader_load
    holder = holding('k', lease_lifetime: 0.01)
    assert_equal ['v2', :loaded], read('k', 'v2')
    holder.give('v1')
    assert_equal 'v2', @cache.read('k')
  end

  def test_a_prefix_stays_in_its_namespace_and_carries_its_floor
    neighbour = store(namespace: "#{@namespace}x")
    [@cache, neighbour].each { |cache| cache.write('user/1', 'v1') }
    assert @cache.invalidate_prefix('', source_version: 7)
    assert_equal 7, @cache.fetch('user/1') { Leasehold.current_load.floor }
    assert_equal [nil, 'v1'], [@cache.read('user/1'), neighbour.read('user/1')]
  end
end
