package plan

import (
	"regexp/syntax"
	"slices"
	"strings"

	"kastellan/kafka"
)

const (
	mostSamples = 64
	// joinedSamples are also glued to other patterns' samples, which finds where `a.*` and `.*z` meet.
	joinedSamples = 4
	// sampleRunes are all that a topic's name can have, those that read best in a message first.
	sampleRunes = "xabcdefghijklmnopqrstuvwyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ-._"
)

// sampleNames makes up legal topic names from a pattern. It ignores anchors, so some may not match.
func sampleNames(pattern string) []string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(samplesOf(parsed), func(name string) bool { return kafka.CheckTopicName(name) != nil })
}

func samplesOf(re *syntax.Regexp) []string {
	var samples []string
	switch re.Op {
	case syntax.OpNoMatch:
	case syntax.OpLiteral:
		samples = []string{string(re.Rune)}
		if re.Flags&syntax.FoldCase != 0 {
			samples = []string{strings.ToLower(samples[0]), samples[0]}
		}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		samples = []string{sampleRunes[:1]}
	case syntax.OpCharClass:
		samples = classSamples(re.Rune)
	case syntax.OpCapture:
		samples = samplesOf(re.Sub[0])
	case syntax.OpStar, syntax.OpQuest:
		samples = repeated(re.Sub[0], 1, 0)
	case syntax.OpPlus:
		samples = repeated(re.Sub[0], 1)
	case syntax.OpRepeat:
		samples = repeated(re.Sub[0], max(re.Min, 1), re.Min)
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			samples = append(samples, samplesOf(sub)...)
		}
	case syntax.OpConcat:
		samples = []string{""}
		for _, sub := range re.Sub {
			samples = joined(samples, samplesOf(sub))
		}
	default:
		samples = []string{""}
	}
	samples = slices.DeleteFunc(slices.Compact(samples), func(name string) bool { return len(name) > kafka.MaxTopicNameLength })
	return samples[:min(len(samples), mostSamples)]
}

// classSamples takes a legal character from each range of a class.
func classSamples(ranges []rune) []string {
	var samples []string
	taken := map[int]bool{}
	for _, r := range sampleRunes {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] && !taken[i] {
				taken[i], samples = true, append(samples, string(r))
			}
		}
	}
	return samples
}

func repeated(re *syntax.Regexp, counts ...int) (samples []string) {
	once := samplesOf(re)
	for _, count := range counts {
		if count == 0 {
			samples = append(samples, "")
			continue
		}
		for _, sample := range once {
			samples = append(samples, strings.Repeat(sample, count))
		}
	}
	return samples
}

// joined is every head with every tail or, where those are too many, enough to use each once.
func joined(heads, tails []string) (samples []string) {
	if len(heads)*len(tails) > mostSamples {
		for i := range max(len(heads), len(tails)) {
			samples = append(samples, heads[i%len(heads)]+tails[i%len(tails)])
		}
		return samples
	}
	for _, tail := range tails {
		for _, head := range heads {
			if len(head)+len(tail) <= kafka.MaxTopicNameLength {
				samples = append(samples, head+tail)
			}
		}
	}
	return samples
}
