package views

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"kastellan/kafka/usertext"
)

// unit is how a figure is worded, and which steps suit its axis.
type unit struct {
	words func(float64) string
	// step is the first round number that is at least this large.
	step func(float64) float64
}

var (
	inCount   = unit{countWords, func(least float64) float64 { return roundStep(max(least, 1)) }}
	inBytes   = unit{byteWords, func(least float64) float64 { return roundStep(max(least, 1)) }}
	inSeconds = unit{secondWords, secondStep}
)

func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}

func secondStep(least float64) float64 {
	for _, step := range []float64{0.5, 1, 2, 5, 10, 20, 60, 120, 300, 600, 1200, 3600, 7200, 21600, 43200} {
		if step >= least {
			return step
		}
	}
	const day = 86400
	return day * roundStep(max(least/day, 1))
}

func countWords(count float64) string {
	switch {
	case count >= 1e9:
		return humanize.FtoaWithDigits(count/1e9, 1) + "B"
	case count >= 1e6:
		return humanize.FtoaWithDigits(count/1e6, 1) + "M"
	case count > 0 && count < 0.1:
		return "<0.1"
	case count < 10:
		return humanize.FtoaWithDigits(count, 1)
	}
	return usertext.Number(int(math.Round(count)))
}

// byteWords counts in thousands, as a stream's rate limit is written.
func byteWords(bytes float64) string {
	return strings.Replace(humanize.Bytes(uint64(math.Round(max(bytes, 0)))), ".0 ", " ", 1)
}

func secondWords(seconds float64) string {
	switch {
	case seconds >= 86400:
		return humanize.FtoaWithDigits(seconds/86400, 1) + " d"
	case seconds >= 3600:
		return humanize.FtoaWithDigits(seconds/3600, 1) + " h"
	case seconds >= 100:
		return humanize.FtoaWithDigits(seconds/60, 1) + " min"
	case seconds >= 10:
		return humanize.FtoaWithDigits(seconds, 0) + " s"
	}
	return humanize.FtoaWithDigits(seconds, 1) + " s"
}

// series is one figure over time. The script draws from its JSON, and the server's picture from the same values.
type series struct {
	// Times are in seconds since 1970. A nil value is a gap, where nothing was measured.
	Times  []int64    `json:"times"`
	Values []*float64 `json:"values"`
	Labels []string   `json:"labels"`
	From   int64      `json:"from"`
	To     int64      `json:"to"`
	// Ticks run from zero to the top of the chart.
	Ticks []tick `json:"ticks"`

	unit unit
	peak float64
}

type tick struct {
	Value float64 `json:"value"`
	Label string  `json:"label"`
}

func newSeries(from, to time.Time, in unit) *series {
	return &series{Times: []int64{}, Values: []*float64{}, Labels: []string{}, From: from.Unix(), To: max(to.Unix(), from.Unix()+1), unit: in}
}

func (s *series) add(at time.Time, value float64) {
	s.Times, s.Values, s.Labels = append(s.Times, at.Unix()), append(s.Values, new(math.Round(value*100)/100)), append(s.Labels, s.unit.words(value))
	s.peak = max(s.peak, value)
}

func (s *series) addGap(at time.Time) {
	s.Times, s.Values, s.Labels = append(s.Times, at.Unix()), append(s.Values, nil), append(s.Labels, "not measured")
}

// scale sets the ticks, once all values are in.
func (s *series) scale() *series {
	step := s.unit.step(s.peak / 4)
	for i := range max(2, int(math.Ceil(s.peak/step))) + 1 {
		s.Ticks = append(s.Ticks, tick{float64(i) * step, s.unit.words(float64(i) * step)})
	}
	return s
}

// across and down place a time and a value in the picture, in percent.
func (s *series) across(at int64) float64 {
	return 100 * float64(at-s.From) / float64(s.To-s.From)
}

func (s *series) down(value float64) float64 {
	return 100 - 100*value/s.Ticks[len(s.Ticks)-1].Value
}

func percent(share float64) string {
	return strconv.FormatFloat(share, 'f', 1, 64) + "%"
}

// paths are the line, and the area below it. Both break off at each gap.
func (s *series) paths() (line, area string) {
	var lines, areas, run strings.Builder
	var first, last float64
	for i := range len(s.Values) + 1 {
		if i < len(s.Values) && s.Values[i] != nil {
			if last = s.across(s.Times[i]); run.Len() == 0 {
				first = last
			}
			fmt.Fprintf(&run, "%.2f %.1f ", last, s.down(*s.Values[i]))
		} else if run.Len() > 0 {
			// The step of no length makes a lone value show as a dot.
			fmt.Fprintf(&lines, "M%sh0", run.String())
			fmt.Fprintf(&areas, "M%.2f 100 %s%.2f 100z", first, run.String(), last)
			run.Reset()
		}
	}
	return lines.String(), areas.String()
}

// clock words the time that lies a share of the way across.
func (s *series) clock(share float64) string {
	layout := "15:04"
	switch span := time.Duration(s.To-s.From) * time.Second; {
	case span > 24*time.Hour:
		layout = "Jan 2 15:04"
	case span <= 15*time.Minute:
		layout = time.TimeOnly
	}
	return time.Unix(s.From+int64(share*float64(s.To-s.From)), 0).UTC().Format(layout)
}
