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

  def test_hits_need_no_lease_once_the_server_is_known_to_have_them
    @cache.write_multi({ 'a' => 'A', 'b' => nil, 'c' => 'C' })
    requests = Array.new(2) do
      before = lease_requests
      assert_equal ['A', nil, 'C'], @cache.fetch_multi('a', 'b', 'c') { flunk }.values
      lease_requests - before
    end
    assert_equal [1, 0], requests
  end

  def test_a_lone_key_is_not_read_with_mget_which_the_guard_would_park
    before = calls_of('mget')
    assert_equal({ 'a' => 'v' }, @cache.fetch_multi('a') { 'v' })
    assert_equal before, calls_of('mget')
  end

  def test_expired_entries_and_those_due_for_a_refresh_are_reloaded
    @cache.fetch_multi('a', 'b', 'c', expires_in: 60) { 'v1' }
    assert_equal %w[v2 v2 v2], @cache.fetch_multi('a', 'b', 'c', expires_in: 60, refresh_within: 99) { 'v2' }.values
    travel 61
    assert_equal %w[v3 v3 v3], @cache.fetch_multi('a', 'b', 'c') { 'v3' }.values
  end

  def test_it_holds_a_bounded_number_of_leases
    most = Leasehold::ReadCall::MAX_LEASES
    before = lease_requests
    asked = catch(:asked) { @cache.fetch_multi(*0..most) { throw :asked, lease_requests - before } }
    assert_equal most, asked
  end

  def test_its_event_tells_the_origin_of_all_but_hits
    @cache.write('hit', 'v')
    holder = holding('held')
    origins = nil
    ActiveSupport::Notifications.subscribed(->(*, payload) { origins = payload[:origins] }, /cache_read_multi/) do
      @cache.fetch_multi('hit', 'new', 'held', wait: 0) { 'v' }
    end
    assert_equal({ 'new' => :loaded, 'held' => :fallback }, origins.transform_keys { |key| key.split(':').last })
    holder.give('v')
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

  def test_all_but_its_own_blocks_counts_against_the_wait
    waiter = Leasehold::Waiter.new(0.001)
    eventually { !waiter.time_left? }
    waiter.postpone(60.0)
    assert_predicate waiter, :time_left?
  end

  def test_keys_that_stay_held_fall_back
    holders = %w[a b].map { |key| holding(key) }
    values = @cache.fetch_multi('a', 'b', 'c', wait: 0.02) { Leasehold.current_load.fallback? }
    assert_equal [true, true, false], values.values
    holders.each { |holder| holder.give('v') }
  end
end
