package worker

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"kastellan/kafka"
)

const (
	// slimRoom is the bytes that a slim report has for partitions and incidents, before compression.
	slimRoom = 64 << 10
	// slimFor is how long it is until a whole report is tried again.
	slimFor = time.Minute
)

// send falls back on a slim report, since orders come only in the answer to one. A proxy that finds a body too
// large may say so, hang up or let it time out, so any failure of a large report counts.
func (p *Process) send(ctx context.Context, report kafka.WorkerReport) (kafka.WorkerOrders, error) {
	var failure error
	if time.Since(p.slimmedAt) >= slimFor {
		whole, err := json.Marshal(report)
		if err != nil {
			return kafka.WorkerOrders{}, err
		}
		if failure = errTooLarge; fitsReport(whole) {
			orders, err := p.console.report(ctx, whole)
			if _, refused := errors.AsType[*refusal](err); err == nil || refused || len(whole) <= slimRoom && !errors.Is(err, errTooLarge) {
				return orders, err
			}
			failure = err
		}
	}
	slim, err := json.Marshal(slimmed(report))
	if err != nil {
		return kafka.WorkerOrders{}, err
	}
	orders, err := p.console.report(ctx, slim)
	if err == nil && failure != nil {
		p.slimmedAt = time.Now()
		p.log.Warn("a whole report didn't get through, so for a minute the reports name only the partitions in trouble", "error", failure)
	}
	return orders, err
}

// slimmed has every acknowledgement and count, and as many partitions in trouble and newest incidents as there is room for.
func slimmed(report kafka.WorkerReport) kafka.WorkerReport {
	room := slimRoom
	report.Shares = kafka.Slimmed(report.Shares, func(p kafka.PartitionReport) bool { return fits(p, &room) })
	for i := range report.Shares {
		share := &report.Shares[i]
		dropped := len(share.Incidents)
		for _, incident := range slices.Backward(share.Incidents) {
			if !fits(incident, &room) {
				break
			}
			dropped--
		}
		share.Earlier, share.Incidents = share.Earlier+int64(dropped), share.Incidents[dropped:]
	}
	return report
}

// fits takes an item's size from the room.
func fits[T any](item T, room *int) bool {
	if *room <= 0 {
		return false
	}
	encoded, err := json.Marshal(item)
	*room -= len(encoded) + 1
	return err == nil && *room >= 0
}
