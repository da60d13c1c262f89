# frozen_string_literal: true

# A shop on one of Rails' stock stores, with five connections for twelve threads.
# __init__.py says what it does.

require 'action_dispatch'
require 'active_record'
require 'active_support/cache'
require 'json'

SHOP = JSON.parse(ARGV[0])
SCHEME, ADDRESS = SHOP['url'].split('://')

def store(**pool)
  options = { namespace: 'app', pool_timeout: 60, **pool }
  if SCHEME == 'redis'
    ActiveSupport::Cache::RedisCacheStore.new(url: SHOP['url'], read_timeout: 20, **options)
  else
    ActiveSupport::Cache::MemCacheStore.new(ADDRESS, socket_timeout: 20, **options)
  end
end

CACHE = store(pool_size: SHOP['visitors'] * 5 / 12)
# The pool is not fair, and would keep the one editor waiting for seconds.
EDITORS_CACHE = store(pool_size: 1)
ActiveRecord::Base.establish_connection(adapter: 'sqlite3', database: SHOP['database'], pool: 500)
['pragma journal_mode = wal', 'pragma synchronous = off',
 'create table users (id integer primary key, revision integer default 0)']
  .each { |statement| ActiveRecord::Base.connection.execute(statement) }

# Cached by its number.
class User < ActiveRecord::Base
  after_commit { EDITORS_CACHE.delete("users/#{id}") }

  def self.cached_revision(id)
    CACHE.fetch("users/#{id}", expires_in: 3600) do
      find(id).revision.tap { sleep rand(0.005..0.06) }
    end
  end
end

USERS = Array.new(8) { User.create! }
ACKNOWLEDGED = Concurrent::Map.new
SESSIONS = Concurrent::Map.new
OWNERS = Concurrent::Map.new
COUNTED = Concurrent::Array.new

count_requests = lambda do |env|
  [200, {}, [(env['rack.session']['requests'] = env['rack.session']['requests'].to_i + 1).to_s]]
end
SITE = Rack::MockRequest.new(
  ActionDispatch::Cookies.new(ActionDispatch::Session::CacheStore.new(count_requests, cache: CACHE))
)

# One browser.
class Visitor
  attr_reader :score

  def initialize(cookie = nil)
    @cookie = cookie
    @score = Hash.new(0)
  end

  def request
    id = USERS.sample.id
    @cookie = nil if rand < 0.1
    keep_session
    limit_rate(["throttle:#{Time.now.to_i}", "users/#{id}/requests"].sample)
    check_out(['checkout-in-progress', "users/#{id}/lock"].sample)
    needed = ACKNOWLEDGED[id]
    judge(:reads, :stale_reads, User.cached_revision(id) < needed)
  end

  def keep_session
    response = SITE.get('/', { 'HTTP_COOKIE' => @cookie }.compact)
    @cookie ||= response['Set-Cookie'][/[^;]+/]
    SESSIONS[@cookie] = SESSIONS.fetch(@cookie, 0) + 1
    score[:wrong_sessions] += 1 if response.body.to_i != SESSIONS[@cookie]
    self
  end

  private

  def judge(all, wrong, is_wrong)
    score[all] += 1
    score[wrong] += 1 if is_wrong
  end

  def limit_rate(key)
    CACHE.write(key, 0, raw: true, unless_exist: true) unless CACHE.read(key, raw: true)
    CACHE.increment(key)
    COUNTED << key
  end

  def check_out(key)
    return unless CACHE.write(key, 'mine', unless_exist: true, expires_in: 60)

    OWNERS[key] = self
    sleep 0.002
    judge(:locks, :wrong_locks, OWNERS[key] != self || !CACHE.exist?(key))
    CACHE.delete(key)
  end
end

def edit(user)
  user.update!(revision: user.revision + 1)
  ACKNOWLEDGED[user.id] = user.revision
end

def serve(visitors)
  closed = Concurrent::Event.new
  threads = visitors.map { |visitor| Thread.new { visitor.request until closed.wait(0.015) } }
  yield
  closed.set
  threads.each(&:join)
end

def audit
  sleep SHOP['rest']
  wrong = COUNTED.tally.count { |key, count| CACHE.read(key, raw: true).to_i != count }
  [{ wrong_counters: wrong }, *SESSIONS.keys.map { |key| Visitor.new(key).keep_session.score }]
end

$stdout.sync = true
$stdin.each_line do |writes|
  USERS.each { |user| edit(user) }
  visitors = Array.new(SHOP['visitors']) { Visitor.new }
  serve(visitors) { writes.to_i.times { sleep(0.025) && edit(USERS.sample) } }
  puts JSON.generate({}.merge(*visitors.map(&:score), *audit) { |_, one, other| one + other })
end
