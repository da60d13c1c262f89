package cache

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
)

// The tests need an empty server at this URL, whose leases last a minute.
var pool = NewPool(os.Getenv("LEASEHOLD_URL"))

func do(t *testing.T, command string, arguments ...any) any {
	t.Helper()
	conn := pool.Get()
	defer conn.Close()
	reply, err := conn.Do(command, arguments...)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// expect fetches the key that is named after the test.
func expect(t *testing.T, pool *redis.Pool, want string, load func() string) {
	t.Helper()
	got, err := Fetch(context.Background(), pool, t.Name(), time.Minute,
		func(context.Context) ([]byte, error) { return []byte(load()), nil })
	if err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func returning(value string) func() string { return func() string { return value } }

func TestAValueIsCachedForItsTTL(t *testing.T) {
	expect(t, pool, "", returning(""))
	expect(t, pool, "", returning("loaded again"))
	if ttl := do(t, "TTL", t.Name()).(int64); ttl < 30 || ttl > 60 {
		t.Errorf("the TTL is %d", ttl)
	}
}

func TestAStaleSetIsRefused(t *testing.T) {
	expect(t, pool, "old", func() string {
		do(t, "DEL", t.Name())
		return "old"
	})
	expect(t, pool, "new", returning("new"))
	expect(t, pool, "new", returning("loaded again"))
}

func TestAHerdMakesOneQuery(t *testing.T) {
	var queries atomic.Int32
	var readers sync.WaitGroup
	for i := 0; i < 50; i++ {
		readers.Add(1)
		go func() {
			defer readers.Done()
			expect(t, pool, "row", func() string {
				queries.Add(1)
				time.Sleep(100 * time.Millisecond) // Stands for the query.
				return "row"
			})
		}()
	}
	readers.Wait()
	if queries.Load() != 1 {
		t.Errorf("%d queries", queries.Load())
	}
}

func TestAnErrorReleasesTheLease(t *testing.T) {
	failure := errors.New("no database")
	_, err := Fetch(context.Background(), pool, t.Name(), time.Minute,
		func(context.Context) ([]byte, error) { return nil, failure })
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	expect(t, pool, "row", returning("row"))
	expect(t, pool, "row", returning("loaded again"))
}

func TestAPanicReleasesTheLease(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "bug" {
			t.Errorf("recovered %v", cause)
		}
		expect(t, pool, "row", returning("row"))
		expect(t, pool, "row", returning("loaded again"))
	}()
	expect(t, pool, "", func() string { panic("bug") })
}

func TestAReaderThatWaitedInVainLoadsWithoutFilling(t *testing.T) {
	expect(t, pool, "slow", func() string {
		start := time.Now()
		expect(t, pool, "own", returning("own"))
		if waited := time.Since(start); waited < maxWait/2 {
			t.Errorf("waited only %v", waited)
		}
		return "slow"
	})
	expect(t, pool, "slow", returning("loaded again"))
}

func TestACacheThatHangsOrIsDownCostsALoad(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	broken := NewPool("redis://" + silent.Addr().String())
	expect(t, broken, "row", returning("row"))
	silent.Close()
	expect(t, broken, "row", returning("row"))
}
