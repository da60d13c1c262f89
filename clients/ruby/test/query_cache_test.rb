# frozen_string_literal: true

require_relative 'test_helper'
require 'active_record'
require 'sqlite3'
require 'tmpdir'

class QueryCacheTest < StoreTest
  class User < ActiveRecord::Base; end

  def setup
    super
    @folder = Dir.mktmpdir
    @writer = SQLite3::Database.new("#{@folder}/db")
    @writer.execute_batch("create table users (id integer primary key, name); insert into users values (1, 'v1')")
    ActiveRecord::Base.establish_connection(adapter: 'sqlite3', database: "#{@folder}/db")
    name_of_user # The query cache needs a connection.
  end

  def teardown
    ActiveRecord::Base.remove_connection
    @writer.close
    FileUtils.remove_entry(@folder)
    super
  end

  def test_a_leased_block_does_not_see_a_row_read_before_its_lease
    after_a_write_elsewhere('v2') { assert_equal 'v2', @cache.fetch('one') { name_of_user } }
    after_a_write_elsewhere('v3') { assert_equal %w[v3 v3], @cache.fetch_multi('a', 'b') { name_of_user }.values }
  end

  def test_a_hit_leaves_the_query_cache_alone
    @cache.write('k', 'v')
    after_a_write_elsewhere('v2') do
      @cache.fetch('k') { flunk }
      assert_equal 'v1', name_of_user
    end
  end

  private

  def name_of_user = User.find(1)[:name]

  def after_a_write_elsewhere(name)
    User.cache do
      before = name_of_user
      @writer.execute('update users set name = ?', [name])
      assert_equal before, name_of_user
      yield
    end
  end
end
