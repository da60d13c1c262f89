# frozen_string_literal: true

module Leasehold
  module Store
    # RedisCacheStore's own reads, writes and deletes, with the backlog replayed before them and
    # their failures kept.
    #
    # Rails sends each command inside +failsafe+, which hides its failure and knows no keys. So the
    # methods that know the keys leave a wrapper, for +failsafe+ to run around the command.
    module PlainCalls
      WRAPPER = :leasehold_wrapper
      LITERAL_PREFIX = /\A([^*?\[\\]+)\*\z/n

      def read_multi(*names)
        keys = lambda do
          listed = names.dup
          options = merged_options(listed.extract_options!)
          listed.map { |name| normalize_key(name, options) }
        end
        after_replay(keys) { super(*names) }
      end

      # Of the patterns, only a prefix can be replayed.
      def delete_matched(matcher, options = nil)
        prefix = namespace_key(matcher, merged_options(options)).b[LITERAL_PREFIX, 1] if matcher.is_a?(String)
        missed = -> { prefix ? [Invalidation.new(prefix, prefix: true)] : [] }
        router.servers.reduce(-> { super(matcher, options) }) do |command, server|
          -> { server.delivering(missed, &command) }
        end.call
      end

      private

      def read_entry(key, **options)
        entry = router.undelivered? ? after_replay(-> { [key] }) { super } : super
        expired_at, extended_to = @renewals[key] if entry # See Filling#note_renewal.
        entry.expires_at = extended_to if extended_to && entry.expires_at == expired_at
        entry
      end

      def write_entry(key, entry, **options)
        with_wrapper(options[:unless_exist] ? creating(key) : overwriting([key])) { super }
      end

      def write_multi_entries(entries, **options)
        return after_replay(-> { entries.keys }) { super } if options[:unless_exist] || entries.empty?

        results = by_server(entries.keys) do |keys|
          part = keys.size == entries.size ? entries : entries.slice(*keys)
          with_wrapper(overwriting(keys)) { super(part, **options) }
        end
        results.last if results.all?
      end

      def delete_entry(key, **options)
        with_wrapper(deleting([key])) { super }
      end

      # Not left to Rails, which on redis-rb 4 sends all the keys to one server.
      def delete_multi_entries(entries, **)
        by_server(entries) do |keys|
          command = -> { router.server_for(keys.first).delete(keys) }
          next deleting(keys).call(command) if Entries::RAILS < 7.1 # It raises, as the stock store does.

          with_wrapper(deleting(keys)) { failsafe(:delete_multi_entries, returning: 0, &command) }
        end.sum
      end

      # The error handler may use the cache, and its commands are not the wrapper's.
      def failsafe(method, returning: nil, &command)
        return super unless (wrapper = Thread.current[WRAPPER])

        with_wrapper(nil) { super(method, returning:) { wrapper.call(command) } }
      end

      # Tells the error handler, as Rails would.
      def report(method, error)
        with_wrapper(nil) { failsafe(method) { raise error } }
      end

      def with_wrapper(wrapper)
        outer = Thread.current[WRAPPER]
        Thread.current[WRAPPER] = wrapper
        yield
      ensure
        Thread.current[WRAPPER] = outer
      end

      def after_replay(keys, &)
        wrapper = lambda do |command|
          router.replay_backlog(&keys)
          command.call
        end
        with_wrapper(wrapper, &)
      end

      def creating(key)
        lambda do |command|
          server = router.server_for(key)
          server.replay_backlog
          command.call.tap { |created| server.backlog.locks[key] = true if created }
        end
      end

      # The keys are of one server.
      def overwriting(keys)
        lambda do |command|
          server = router.server_for(keys.first)
          server.delivering(-> { keys.map { |key| Invalidation.new(key) } }) do
            server.replay_backlog
            command.call
          end
        end
      end

      def deleting(keys)
        lambda do |command|
          overwriting(keys).call(command).tap do
            locks = router.server_for(keys.first).backlog.locks
            keys.each { |key| locks.delete(key) }
          end
        end
      end

      def by_server(keys, &) = map_despite_errors(router.group(keys).values, &)

      # Maps all the items before it raises, so that one dead server does not starve the others.
      def map_despite_errors(items)
        errors = []
        results = items.map do |item|
          yield item
        rescue StandardError => e
          errors << e
        end
        errors.empty? ? results : raise(errors.first)
      end
    end
  end
end
