package runner

import "testing"

// ShortenShards makes small inputs count as long ones, for one test.
func ShortenShards(t *testing.T, long, recut int64) {
	oldLong, oldRecut := longShardBytes, recutBytes
	longShardBytes, recutBytes = long, recut
	t.Cleanup(func() { longShardBytes, recutBytes = oldLong, oldRecut })
}
