# frozen_string_literal: true

require_relative 'test_helper'

class BatchTest < StoreTest
  def test_names_keep_their_order_and_each_key_loads_once
    @cache.write('b', nil)
    loaded = []
    values = @cache.fetch_multi('c', 'b', :c, %w[a 1], 'c') { |name| (loaded << name).size }
    assert_equal [['c', 1], ['b', nil], [:c, 1], [%w[a 1], 2]], values.to_a
    assert_equal ['c', %w[a 1]], loaded
    assert_empty(@cache.fetch_multi { flunk })
    assert_raises(ArgumentError) { @cache.fetch_multi('a') }
  end

  def test_options_hold_for_each_key
    @cache.write_multi({ 'a' => 'v1', 'b' => 'v1' }, version: 1)
    assert_equal %w[v2 v2], @cache.fetch_multi('a', 'b', version: 2) { 'v2' }.values
    assert_equal %w[v3 v3], @cache.fetch_multi('a', 'b', force: true, expires_in: 60) { 'v3' }.values
    assert_includes 1..60, @redis.ttl(full('b'))
    @cache.fetch_multi('a', 'none', skip_nil: true) { nil }
    refute @cache.exist?('none')
  end

  def test_each_key_is_filled_before_the_next_block_runs
    values = @cache.fetch_multi('a', 'b') { |name| name == 'a' ? 'A' : @cache.read('a') }
    assert_equal %w[A A], values.values
  end

  def test_a_slow_batch_gives_back_the_leases_that_it_has_not_reached
    values = @cache.fetch_multi('slow', 'next', 'last') do |name|
      sleep Leasehold::ReadCall::MAX_HOLD * 1.1 if name == 'slow'
      name == 'next' ? Thread.new { read('last', 'by another', wait: 0).last }.value : name
    end
    assert_equal ['slow', :loaded, 'by another'], values.values
  end

  def test_a_block_does_not_wait_for_a_lease_of_its_own_batch
    values = @cache.fetch_multi('a', 'b') { |name| name == 'a' ? read('b', 'nested').last : 'B' }
    assert_equal [:fallback, 'B'], values.values
    assert_equal 'B', @cache.read('b')
  end

  def test_keys_that_stay_held_fall_back
    holders = %w[a b].map { |key| holding(key) }
    values = @cache.fetch_multi('a', 'b', 'c', wait: 0.02) { Leasehold.current_load.fallback? }
    assert_equal [true, true, false], values.values
    holders.each { |holder| holder.give('v') }
  end
end
