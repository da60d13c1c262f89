# frozen_string_literal: true

module Leasehold
  # The server has no lease commands. Not a Redis error, so that the store does not swallow it.
  class Unsupported < StandardError; end

  # For the error handler: a server could not be asked, or is being left alone.
  class Unavailable < Redis::BaseConnectionError; end

  # For the error handler: the block of an early refresh raised this error's +cause+.
  class RefreshFailed < Redis::BaseError; end
end
