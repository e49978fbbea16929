package kafkatest

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

// archive is the JVM's class data archive beside Kafka's jars. A tool starts in half the time with it, and a JVM that it doesn't suit ignores it.
func (b *Broker) archive() string {
	jars := filepath.SplitList(b.classpath)
	if b.release != "" {
		// A newer ZooKeeper client may come first.
		jars = jars[len(jars)-1:]
	}
	return filepath.Join(filepath.Dir(filepath.Dir(jars[0])), "tools.jsa")
}

func (b *Broker) hasArchive() bool {
	_, err := os.Stat(b.archive())
	return err == nil
}

// writeArchive records the classes that a tool loads, once. A failure only leaves the JVMs slower.
func (b *Broker) writeArchive(ctx context.Context) {
	lock := flock.New(b.archive() + ".lock")
	defer lock.Close()
	if locked, _ := lock.TryLock(); !locked || b.hasArchive() {
		return
	}
	partial := b.archive() + ".partial"
	command := b.tool(ctx, TopicsTool, "--describe")
	command.Args = slices.Insert(command.Args, 1, "-XX:ArchiveClassesAtExit="+partial)
	if command.Run() == nil {
		_ = os.Rename(partial, b.archive())
	}
}
