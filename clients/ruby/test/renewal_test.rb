# frozen_string_literal: true

require_relative 'test_helper'

# A value is cached, and the caller cannot use it.
class RenewalTest < StoreTest
  RACE = { expires_in: 60, race_condition_ttl: 10 }.freeze

  def test_a_delete_beats_every_kind_of_renewal
    [{ force: true }, { version: 2 }, RACE].each do |options|
      @cache.write('k', 'v1', version: 1, **RACE)
      travel 61 if options == RACE
      holder = holding('k', **options)
      @cache.delete('k')
      assert_equal ['v2', :loaded], holder.give('v2')
      refute @redis.exists?(full('k'))
    end
  end

  def test_readers_of_a_new_version_share_one_load
    @cache.write('k', 'v1', version: 1)
    holder = holding('k', version: 2)
    waiter = polling { read('k', 'again', version: 2) }
    assert_equal ['v1', :hit], read('k', 'again', version: 1)
    holder.give('v2')
    assert_equal ['v2', :waited], waiter.value
    assert_equal ['v3', :loaded], read('k', 'v3', version: 3, wait: 0)
  end

  def test_a_forced_fetch_loads_after_the_lease_before_it
    holder = holding('k')
    forced = polling { read('k', 'v2', force: true) }
    holder.give('v1')
    assert_equal ['v2', :loaded], forced.value
    assert_equal 'v2', @cache.read('k')
  end

  def test_a_forced_fetch_with_no_lease_loads_and_deletes
    @cache.write('k', 'v1')
    holder = holding('k', force: true)
    assert_equal ['v3', :fallback], read('k', 'v3', force: true, wait: 0)
    holder.give('v2')
    assert_nil @cache.read('k')
  end

  def test_a_forced_fetch_whose_fill_is_refused_leaves_no_old_value
    @cache.invalidate('k', source_version: 7)
    @cache.write('k', 'v1')
    read('k', 'v2', force: true)
    assert_nil @cache.read('k')
  end

  def test_skip_nil_and_unless_exist_leave_the_old_value_and_no_lease
    @cache.write('k', 'v1', version: 1)
    assert_equal [nil, :loaded], read('k', nil, force: true, skip_nil: true, wait: 0)
    assert_equal ['v2', :loaded], read('k', 'v2', force: true, unless_exist: true, wait: 0)
    assert_equal ['v2', :loaded], read('k', 'v2', version: 2, unless_exist: true, wait: 0)
    assert_equal 'v1', @cache.read('k')
  end

  def test_race_condition_ttl_serves_the_expired_entry_and_never_rewrites_it
    @cache.write('k', 'v1', **RACE)
    bytes = @redis.get(full('k'))
    travel 62
    holder = holding('k', **RACE)
    assert_equal ['v1', :stale], read('k', 'again', cache: store, **RACE)
    assert_equal 'v1', @cache.read('k')
    assert_equal bytes, @redis.get(full('k'))
    holder.give('v2')
    assert_equal ['v2', :hit], read('k', 'again', **RACE)
  end

  def test_an_entry_that_expired_before_race_condition_ttl_is_not_served
    @cache.write('k', 'v1', **RACE)
    travel 75
    holder = holding('k', **RACE)
    assert_equal ['v2', :fallback], read('k', 'v2', wait: 0, **RACE)
    holder.give('v2')
  end

  def test_a_value_whose_class_is_gone_is_what_it_is_to_the_stock_store
    outcomes = [store(:redis_cache_store), @cache].map do |cache|
      cache.write('k', self.class.const_set(:Gone, Struct.new(:text)).new('compressible ' * 200))
      self.class.send(:remove_const, :Gone)
      [cache.read('k'), cache.fetch('k') { 'v' }]
    rescue ArgumentError, NameError => e
      e.class
    end
    assert_equal(*outcomes)
  end

  def test_bytes_that_cannot_be_decoded_are_what_they_are_to_the_stock_store
    outcomes = [store(:redis_cache_store), @cache].map do |cache|
      @redis.set(full('k'), 'not an entry')
      [cache.fetch('k') { 'v' }, cache.read('k')]
    rescue TypeError => e
      e.class
    end
    assert_equal(*outcomes)
  end
end
