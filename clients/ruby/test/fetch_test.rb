# frozen_string_literal: true

require_relative 'test_helper'

class FetchTest < StoreTest
  def test_a_hit_that_nobody_watches_is_one_request
    ActiveSupport::Notifications.unsubscribe(@subscriber)
    @cache.write('k', 'v1', expires_in: 60, version: 1)
    before = lease_requests
    assert_equal 'v1', @cache.fetch('k', version: 1) { flunk }
    assert_equal before + 1, lease_requests
    assert_equal 'v2', @cache.fetch('k', version: 2, expires_in: 60) { 'v2' }
    assert_equal 'v3', @cache.fetch('k', expires_in: 60, refresh_within: 100) { 'v3' }
    travel 61
    assert_equal 'v4', @cache.fetch('k') { 'v4' }
  end

  def test_it_emits_the_events_of_the_stock_store
    assert_equal events_of(store(:redis_cache_store)), events_of(@cache)
  end

  def test_the_block_gets_the_arguments_of_the_stock_store
    classes = [store(:redis_cache_store), @cache].map do |cache|
      cache.fetch([:a, 1], force: true) { |*arguments| arguments.map(&:class) }
    end
    assert_equal(*classes)
  end

  def test_the_server_keeps_a_value_as_long_as_for_the_stock_store
    [{}, { expires_in: 60 }, { expires_in: 1.minute, race_condition_ttl: 5 }, { expires_at: Time.now + 90 },
     { expires_in: 60, race_condition_ttl: 5, raw: true }].each_with_index do |options, number|
      store(:redis_cache_store).fetch("stock#{number}", options) { 'v' }
      @cache.fetch(number, options) { 'v' }
      assert_in_delta @redis.ttl(full("stock#{number}")), @redis.ttl(full(number)), 10
    end
  end

  def test_a_result_that_is_not_to_be_cached_still_answers_those_who_wait
    { { skip_nil: true } => nil, { expires_in: 0 } => 'v' }.each do |options, row|
      holder = holding('k', **options)
      waiter = parked { read('k', 'again', **options) }
      holder.give(row)
      assert_equal [row, :waited], waiter.value
      refute @redis.exists?(full('k'))
    end
  end

  def test_a_raw_nil_that_is_skipped_is_not_passed_on_as_an_empty_string
    holder = holding('k', raw: true, skip_nil: true)
    waiter = parked { read('k', nil, raw: true, skip_nil: true) }
    holder.give(nil)
    assert_equal [nil, :loaded], waiter.value
  end

  def test_every_way_out_of_a_block_gives_back_the_lease
    catch(:out) { @cache.fetch('k') { throw :out } }
    @cache.fetch('k') { break }
    assert_raises(Interrupt) { @cache.fetch('k') { raise Interrupt } }
    assert_raises(TypeError) { @cache.fetch('k') { proc {} } }
    holding('k').thread.kill.join
    assert_equal ['v', :loaded], read('k', 'v', wait: 0)
    assert_nil Leasehold.current_load
  end

  def test_a_reader_killed_while_parked_leaves_the_server_and_its_group
    holder = holding('k')
    parked { read('k', 'v') }.kill.join
    eventually { parked_readers.zero? }
    assert_empty Leasehold::SharedState.for(@cache.undelivered.keys.first).groups
    holder.give('v')
  end

  def test_a_herd_shares_a_few_connections_and_no_objects
    holder = holding('k', raw: true)
    before = lease_requests
    herd = Array.new(30) { Thread.new { @cache.fetch('k', raw: true) { flunk } << '!' } }
    eventually { lease_requests >= before + 30 && parked_readers.positive? }
    assert_operator parked_readers, :<=, Leasehold::Groups::MAX_RUNNING
    holder.give('v')
    assert_equal ['v!'] * 30, herd.map(&:value)
  end

  def test_a_short_read_timeout_does_not_end_a_park
    holder = holding('k')
    assert_equal ['v', :fallback], read('k', 'v', cache: store(read_timeout: 0.3), wait: 0.5)
    assert_empty @reported
    holder.give('v')
  end

  def test_a_failed_refresh_is_reported_with_its_cause
    @cache.write('k', 'v1', expires_in: 60, race_condition_ttl: 5)
    assert_equal 'v1', @cache.fetch('k', expires_in: 60, race_condition_ttl: 5, refresh_within: 61) { raise KeyError }
    assert_equal([[Leasehold::RefreshFailed, KeyError]], @reported.map { |error| [error.class, error.cause.class] })
  end

  def test_a_stale_copy_of_another_version_is_not_served
    @cache.write('k', 'v1', version: 1)
    @cache.delete('k')
    holder = holding('k', version: 2)
    assert_equal ['v1', :stale], read('k', 'v2', version: 1, accept_stale: 9)
    waiter = parked { read('k', 'again', version: 2, accept_stale: 9) }
    holder.give('v2')
    assert_equal ['v2', :waited], waiter.value
  end

  def test_the_local_cache_answers_until_the_request_ends
    other = store
    @cache.with_local_cache do
      assert_nil @cache.read('loaded')
      other.write('hit', 'v1')
      %w[loaded hit].each { |key| @cache.fetch(key) { +'v1' } << ' changed by its caller' }
      other.write_multi({ 'loaded' => 'v2', 'hit' => 'v2' })
      assert_equal ['v1', :hit], read('loaded', 'v3')
      assert_equal %w[v1 v1], @cache.fetch_multi('loaded', 'hit') { flunk }.values
      assert_equal 'v1', @cache.read('hit')
      @cache.invalidate('hit')
      assert_equal ['v3', :loaded], read('hit', 'v3')
      @cache.invalidate_prefix('load')
      assert_equal ['v3', :loaded], read('loaded', 'v3')
    end
  end

  def test_a_leased_block_does_not_see_what_the_request_read_before_the_lease
    @cache.with_local_cache do
      @cache.fetch('inner') { 'v1' }
      store.delete('inner')
      assert_equal 'v2', @cache.fetch('outer') { @cache.fetch('inner') { 'v2' } }
    end
  end

  def test_a_leased_block_is_given_no_stale_copy
    cache = store(accept_stale: 9)
    cache.write('inner', 'v1')
    cache.delete('inner')
    holder = holding('inner')
    assert_equal ['v1', :stale], read('inner', 'v2', cache:)
    assert_equal 'v2', cache.fetch('outer') { cache.fetch('inner', wait: 0) { 'v2' } }
    holder.give('v2')
  end

  def test_a_stored_raw_value_gives_no_expiry_to_a_later_counter
    @cache.fetch('count', raw: true, expires_in: 60) { 0 }
    @cache.write('count', 5, raw: true)
    assert_equal [6, -1], [@cache.increment('count'), @redis.ttl(full('count'))]
  end

  def test_a_counter_whose_fill_lost_to_an_increment_keeps_its_count_and_expires
    holder = holding('count', raw: true, expires_in: 60)
    @redis.incr(full('count'))
    holder.give(0)
    assert_equal 2, store.increment('count')
    assert_includes 1..60, @redis.ttl(full('count'))
  end

  def test_a_counter_whose_fill_was_not_stored_expires
    holder = holding('count', cache: store, raw: true)
    assert_equal [0, :fallback], read('count', 0, raw: true, expires_in: 60, wait: 0)
    assert_equal 1, @cache.increment('count')
    assert_includes 1..60, @redis.ttl(full('count'))
    holder.give(0)
    assert_equal 0, @cache.decrement('count')
  end

  private

  def events_of(cache)
    events = []
    record = ->(name, *, payload) { events << [name, payload.slice(:key, :hit, :hits, :super_operation)] }
    cache.delete_multi(%w[k other])
    ActiveSupport::Notifications.subscribed(record, /\Acache_/) do
      2.times { cache.fetch('k') { 'v' } }
      cache.read('k')
      cache.fetch('k', force: true) { 'v' }
      2.times { cache.fetch_multi('k', 'other') { 'v' } }
    end
    events.reject! { |_, payload| payload[:key].empty? } # Before 7.1 Rails announces a write of nothing.
    events.partition { |name, _| name.start_with?('cache_write_multi') }
  end
end
