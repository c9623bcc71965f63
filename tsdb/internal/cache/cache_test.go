package cache

import "testing"

func TestMapsShareOneBudget(t *testing.T) {
	budget := NewBudget(100 * (1000 + entryOverhead))
	hot, cold := NewMap[string, int](budget), NewMap[int, int](budget)
	misses := 0
	for i := range 1000 {
		if _, ok := hot.Get("key"); !ok {
			misses++
			hot.Put("key", 1, 1000)
		}
		cold.Put(i, i, 1000)
		if budget.Used() > budget.Limit() {
			t.Fatalf("%d bytes used of %d", budget.Used(), budget.Limit())
		}
	}
	if misses > 2 || len(cold.entries) != 99 {
		t.Errorf("the entry in use was missed %d times, and %d others are left", misses, len(cold.entries))
	}
}

func TestPutAgainReplaces(t *testing.T) {
	budget := NewBudget(1000)
	m := NewMap[int, string](budget)
	m.Put(1, "old", 10)
	m.Put(1, "new", 500)
	if got, _ := m.Get(1); got != "new" || budget.Used() != 500+entryOverhead {
		t.Errorf("got %q with %d bytes used", got, budget.Used())
	}
	m.Put(1, "too large", 1000)
	if got, ok := m.Get(1); ok || budget.Used() != 0 {
		t.Errorf("got %q with %d bytes used", got, budget.Used())
	}
}
