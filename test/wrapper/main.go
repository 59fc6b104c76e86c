// Command wrapper runs another and passes its output on. It is the least that a Go program can do in the toolkit's place.
package main

import (
	"log"
	"os"
	"os/exec"
)

func main() {
	out, err := exec.Command(os.Args[1], os.Args[2:]...).Output()
	if err == nil {
		_, err = os.Stdout.Write(out)
	}
	if err != nil {
		log.Fatal(err)
	}
}
