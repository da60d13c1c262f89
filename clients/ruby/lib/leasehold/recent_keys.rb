# frozen_string_literal: true

module Leasehold
  # A note for each of the keys that were noted last. Thread-safe.
  class RecentKeys
    def initialize(capacity)
      @capacity = capacity
      @notes = {}
      @mutex = Mutex.new
    end

    def [](key)
      @mutex.synchronize { @notes[key.b] } unless @notes.empty?
    end

    def []=(key, note)
      @mutex.synchronize do
        @notes.delete(key.b)
        @notes[key.b] = note
        @notes.shift if @notes.size > @capacity
      end
    end

    def delete(key)
      @mutex.synchronize { @notes.delete(key.b) } unless @notes.empty?
    end
  end
end
