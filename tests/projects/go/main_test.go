package main

import "testing"

func TestFill(t *testing.T) {
	if count, err := fill(t.TempDir(), 3); err != nil || count != "3\n" {
		t.Fatal(count, err)
	}
}
