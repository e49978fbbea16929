package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// meter reads what the process with this id uses, on Linux.
type meter int

func (m meter) file(name string) string {
	return string(must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", m, name))))
}

// mebibytes is a line of the process's status, such as VmRSS.
func (m meter) mebibytes(line string) float64 {
	return must(strconv.ParseFloat(regexp.MustCompile(line + `:\s+(\d+)`).FindStringSubmatch(m.file("status"))[1], 64)) / 1024
}

func (m meter) cpu() time.Duration {
	const user, system, tick = 13, 14, 10 * time.Millisecond
	fields := strings.Fields(m.file("stat"))
	return time.Duration(must(strconv.Atoi(fields[user]))+must(strconv.Atoi(fields[system]))) * tick
}

// awaitRest returns after two seconds in which the process has done next to nothing.
func (m meter) awaitRest() {
	for before := -time.Hour; m.cpu()-before > 50*time.Millisecond; time.Sleep(2 * time.Second) {
		before = m.cpu()
	}
}
