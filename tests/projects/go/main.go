// Does file work and starts children from many goroutines, which the runtime preempts with signals.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// fill writes files into a new directory, and returns what a child process counts there.
func fill(parent string, files int) (string, error) {
	directory, err := os.MkdirTemp(parent, "work")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(directory)
	for i := 0; i < files; i++ {
		if err := os.WriteFile(filepath.Join(directory, fmt.Sprint(i)), nil, 0o644); err != nil {
			return "", err
		}
		runtime.GC()
	}
	count := exec.Command("sh", "-c", "ls | wc -l")
	count.Dir = directory
	output, err := count.Output()
	return string(output), err
}

func main() {
	const workers = 8
	results := make(chan string)
	for i := 0; i < workers; i++ {
		go func() { results <- fmt.Sprint(fill(".", 20)) }()
	}
	for i := 0; i < workers; i++ {
		fmt.Printf("%q\n", <-results)
	}
	fmt.Println(os.Executable())
}
