package metrics

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/procfs"
)

func systemSeries(attribute, help string) *prometheus.Desc {
	return prometheus.NewDesc("java_lang_OperatingSystem_"+attribute, help, nil, nil)
}

var (
	processors  = systemSeries("AvailableProcessors", "Processors that the process may use at once.")
	totalMemory = systemSeries("TotalPhysicalMemorySize", "Bytes of memory of the machine, or the container's limit.")
	freeMemory  = systemSeries("FreePhysicalMemorySize", "Bytes of that which are not used, even as a cache.")
	systemLoad  = systemSeries("SystemCpuLoad", "The part of the machine's processor time that was used lately, from 0 to 1.")
	processLoad = systemSeries("ProcessCpuLoad", "The part of the available processors' time that the process used lately, from 0 to 1.")
	openFiles   = systemSeries("OpenFileDescriptorCount", "Files and sockets that the process has open.")
)

// loadSpan is the least time that a load is measured over. The kernel counts in hundredths of a second.
const loadSpan = time.Second

// machine reads what Linux shows under root. What can't be read has no series.
type machine struct {
	root            string
	system, process load
}

// load is the part of the time on offer that was used, between two readings.
type load struct {
	at            time.Time
	used, offered float64
	value         float64
	known         bool
}

func (l *load) observe(now time.Time, used, offered, processors float64) {
	if now.Sub(l.at) < loadSpan {
		return
	}
	if !l.at.IsZero() && offered > l.offered {
		l.value, l.known = min(max((used-l.used)/(offered-l.offered)/processors, 0), 1), true
	}
	l.at, l.used, l.offered = now, used, offered
}

func (m *machine) read(now time.Time) (metrics []prometheus.Metric) {
	add := func(series *prometheus.Desc, value float64) {
		metrics = append(metrics, prometheus.MustNewConstMetric(series, prometheus.GaugeValue, value))
	}
	// Like the JVM's count, this follows a container's limit.
	available := float64(runtime.GOMAXPROCS(0))
	add(processors, available)
	proc, err := procfs.NewFS(filepath.Join(m.root, "proc"))
	if err != nil {
		return metrics
	}
	if info, err := proc.Meminfo(); err == nil && info.MemTotalBytes != nil && info.MemFreeBytes != nil {
		total, free := m.contained(*info.MemTotalBytes, *info.MemFreeBytes)
		add(totalMemory, float64(total))
		add(freeMemory, float64(free))
	}
	if stat, err := proc.Stat(); err == nil {
		cpu := stat.CPUTotal
		used := cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ
		if m.system.observe(now, used, used+cpu.Idle+cpu.Iowait+cpu.Steal, 1); m.system.known {
			add(systemLoad, m.system.value)
		}
	}
	self, err := proc.Self()
	if err != nil {
		return metrics
	}
	if stat, err := self.Stat(); err == nil {
		if m.process.observe(now, stat.CPUTime(), float64(now.UnixMicro())/1e6, available); m.process.known {
			add(processLoad, m.process.value)
		}
	}
	if count, err := self.FileDescriptorsLen(); err == nil {
		add(openFiles, float64(count))
	}
	return metrics
}

// memoryFiles have a container's limit and use, in the second and the first version of cgroups.
var memoryFiles = [][2]string{{"memory.max", "memory.current"}, {"memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes"}}

// contained narrows the machine's memory to the container's, as the JVM does.
func (m *machine) contained(total, free uint64) (uint64, uint64) {
	for _, files := range memoryFiles {
		limit, limited := m.cgroupNumber(files[0])
		if used, known := m.cgroupNumber(files[1]); limited && known && limit < total {
			return limit, limit - min(used, limit)
		}
	}
	return total, free
}

func (m *machine) cgroupNumber(file string) (uint64, bool) {
	text, _ := os.ReadFile(filepath.Join(m.root, "sys/fs/cgroup", file)) //nolint:gosec // The names are above. A missing file has no number.
	number, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
	return number, err == nil
}
