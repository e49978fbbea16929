package kraft

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
)

// FolderName is the log's folder, inside a node's metadata.log.dir.
const FolderName = "__cluster_metadata-0"

// ErrNoLog is a folder with no segment and no snapshot.
var ErrNoLog = errors.New("it has no .log or .checkpoint file of a metadata log")

// What Kafka is still writing, or about to delete, has a further suffix.
var (
	segmentName  = regexp.MustCompile(`^(\d{20})\.log$`)
	snapshotName = regexp.MustCompile(`^(\d{20})-\d{10}\.checkpoint$`)
	// A segment's indexes have its offset, and a .snapshot has the log's end at a roll or a clean shutdown.
	markName = regexp.MustCompile(`^(\d{20})\.(?:index|timeindex|snapshot)$`)
)

// file is a segment with its first offset, or a snapshot with the offset after its last record.
type file struct {
	name   string
	offset int64
}

// folder has its files in the order of their offsets, which is that of their names.
type folder struct {
	fs.FS
	segments, snapshots []file
	// marks are never read. Their names show how far the log once went.
	marks []file
}

func openFolder(files fs.FS) (folder, error) {
	entries, err := fs.ReadDir(files, ".")
	if err != nil {
		return folder{}, err
	}
	named := func(pattern *regexp.Regexp) (found []file) {
		for _, entry := range entries {
			if match := pattern.FindStringSubmatch(entry.Name()); match != nil {
				if offset, err := strconv.ParseInt(match[1], 10, 64); err == nil {
					found = append(found, file{entry.Name(), offset})
				}
			}
		}
		return found
	}
	f := folder{files, named(segmentName), named(snapshotName), named(markName)}
	if len(f.segments)+len(f.snapshots) == 0 {
		return f, ErrNoLog
	}
	return f, nil
}

// segmentsFrom leaves out the segments that end before an offset.
func (f folder) segmentsFrom(offset int64) []file {
	segments := f.segments
	for len(segments) > 1 && segments[1].offset <= offset {
		segments = segments[1:]
	}
	return segments
}

// markBeyond is the last file that shows that the log went on after an offset, or else empty.
func (f folder) markBeyond(end int64) string {
	for _, mark := range slices.Backward(f.marks) {
		hasSegment := slices.ContainsFunc(f.segmentsFrom(end), func(segment file) bool { return segment.offset == end })
		if mark.offset < end {
			break
		} else if mark.offset > end || !hasSegment && path.Ext(mark.name) != ".snapshot" {
			return mark.name
		}
	}
	return ""
}

// empty reports whether some segments hold nothing, as a new one doesn't.
func (f folder) empty(segments []file) bool {
	for _, segment := range segments {
		if info, err := fs.Stat(f, segment.name); err != nil || info.Size() > 0 {
			return false
		}
	}
	return true
}
