// Package cache reads through Leasehold's Redis port, with leases.
package cache

import (
	"context"
	"log"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	maxWait = time.Second // for another caller's load
	timeout = 2 * maxWait // for the cache to answer
)

// NewPool connects to a URL such as redis://127.0.0.1:6379/0.
func NewPool(url string) *redis.Pool {
	return &redis.Pool{MaxIdle: 64, Dial: func() (redis.Conn, error) {
		return redis.DialURL(url, redis.DialConnectTimeout(timeout),
			redis.DialReadTimeout(timeout), redis.DialWriteTimeout(timeout))
	}}
}

// Fetch returns the value cached under key, or else calls load and caches its result for ttl.
// Writers send DEL after they commit. Its only errors are load's: a dead cache just costs a load.
func Fetch(ctx context.Context, pool *redis.Pool, key string, ttl time.Duration,
	load func(context.Context) ([]byte, error)) ([]byte, error) {
	// Kept until the fill: if it closed, the server would soon give the lease to another caller.
	conn := pool.Get()
	defer conn.Close()

	var answer string
	var value, token []byte
	reply, err := redis.Values(conn.Do("LEASE.GET", key, "WAIT", maxWait.Milliseconds()))
	if err == nil {
		_, err = redis.Scan(reply, &answer, &value, &token)
	}
	switch {
	case err != nil:
		log.Printf("cache: reading %q: %v", key, err)
		return load(ctx)
	case answer == "hit":
		return value, nil
	case answer != "lease": // The wait ran out. Only the holder of a lease may fill.
		return load(ctx)
	}

	spent := false
	defer func() {
		if !spent { // After an error or a panic. If this fails too, the lease runs out.
			_, _ = conn.Do("LEASE.RELEASE", key, token)
		}
	}()
	if value, err = load(ctx); err != nil {
		return nil, err
	}
	// If a writer came meanwhile, the fill is refused. The value is still right for this caller.
	if _, err = conn.Do("LEASE.SET", key, token, value, "PX", ttl.Milliseconds()); err != nil {
		log.Printf("cache: filling %q: %v", key, err)
	}
	spent = err == nil
	return value, nil
}
