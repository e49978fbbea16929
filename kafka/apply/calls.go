package apply

// StepsPerCall is the most steps that Run sends at once. A cluster is in each state between two calls for a while.
const StepsPerCall = stepsPerCall
