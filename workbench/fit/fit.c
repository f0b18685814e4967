// The unknowns are the logarithms of the constants over their written values, so that each stays
// positive. What is minimised serves the choice of a tiling more than the prediction of its time.
#include "fit/fit.h"

#include <math.h>

#include "fit/least_squares.h"
#include "fit/predictor.h"
#include "judge/statistics.h"
#include "plan/fitted.h"

// A tiling's error counts by (its sweep's best time / its own) to this power.
static const double FOCUS = 4;
// An error that all tilings of a sweep share changes no choice, so only this much of it counts.
static const double SHARED_ERROR = 0.3;
// Larger relative errors count less, so that an outlier does not bend the model.
static const double USUAL_ERROR = 0.02;
// The time that a sweep loses by the model's choice counts too. So that it varies smoothly, a
// tiling is taken as chosen with a chance that falls by e for each CHOICE_BLUR that it seems
// slower.
static const double CHOICE_BLUR = 0.01, LOSS_WEIGHT = 60, LEAST_LOSS = 1e-4;
// Holds a constant near its written value where the sweeps say nothing about it.
static const double INERTIA = 0.7;
static const double SLOPE_STEP = 1e-5;

// A plan with a model. Plans that extend one another share unknowns.
typedef struct {
  const Plan *plan;
  Predictor *predictor;
  size_t *unknown_of;  // each of the plan's constants
  double *constants;   // their present values
} Model;

typedef struct {
  const Model *model;
  const Value *prepared;
  double log_time;
  double slowness;  // the logarithm of its time over the best
  double weight;    // those of a sweep add up to 1
} Point;

typedef LIST(Point) Points;
typedef LIST(Points) PointSets;

typedef struct {
  LIST(ModelConstant) unknowns;
  LIST(Model *) models;
  PointSets fitted, held_out;  // one for each sweep
} Fit;

static size_t find_unknown(Arena *arena, Fit *fit, const ModelConstant *constant) {
  EACH (known, fit->unknowns) {
    if (str_equal(known->owner, constant->owner) && str_equal(known->name, constant->name))
      return (size_t)(known - fit->unknowns.items);
  }
  LIST_PUSH(arena, fit->unknowns, *constant);
  return fit->unknowns.count - 1;
}

static const Model *find_model(Arena *arena, Fit *fit, const Plan *plan) {
  EACH (model, fit->models) {
    if ((*model)->plan == plan) return *model;
  }
  const size_t count = plan->constants.count;
  Model *model = NEW(arena, Model);
  *model = (Model){plan, predictor_open(arena, plan), NEW_ARRAY(arena, size_t, count),
                   NEW_ARRAY(arena, double, count)};
  for (size_t i = 0; i < count; i++) {
    model->unknown_of[i] = find_unknown(arena, fit, &plan->constants.items[i]);
    model->constants[i] = plan->constants.items[i].written;
  }
  LIST_PUSH(arena, fit->models, model);
  return model;
}

static double predict_us(const Point *point) {
  return predictor_time_us(point->model->predictor, point->prepared, point->model->constants);
}

// A tiling for which the model gives no time takes no part.
static void add_sweep(Arena *arena, Fit *fit, const Sweep *sweep) {
  Points points = {0};
  double best = INFINITY;
  EACH (timed, sweep->tilings) {
    Request request = timed->request;
    request.target = target_with_guesses(arena, request.target);
    Point point = {find_model(arena, fit, request.plan), .log_time = log(timed->time_us)};
    if (!point.model->predictor) continue;
    point.prepared = predictor_prepare(arena, point.model->predictor, &request);
    if (!(predict_us(&point) > 0)) continue;
    LIST_PUSH(arena, points, point);
    best = fmin(best, point.log_time);
  }
  double total = 0;
  EACH (point, points) {
    point->slowness = point->log_time - best;
    total += exp(-FOCUS * point->slowness);
  }
  EACH (point, points) point->weight = exp(-FOCUS * point->slowness) / total;
  PointSets *sets = sweep->held_out ? &fit->held_out : &fit->fitted;
  if (points.count) LIST_PUSH(arena, *sets, points);
}

static void set_constants(const Fit *fit, const double *x) {
  EACH (each, fit->models) {
    const Model *model = *each;
    for (size_t i = 0; i < model->plan->constants.count; i++)
      model->constants[i] = model->plan->constants.items[i].written * exp(x[model->unknown_of[i]]);
  }
}

// The slowness that is to be expected of the model's choice.
static double expected_loss(Points points, const double *errors) {
  double lowest = INFINITY;
  for (size_t i = 0; i < points.count; i++)
    lowest = fmin(lowest, points.items[i].slowness + errors[i]);
  double loss = 0;
  double chances = 0;
  for (size_t i = 0; i < points.count; i++) {
    const double chance = exp((lowest - points.items[i].slowness - errors[i]) / CHOICE_BLUR);
    loss += chance * points.items[i].slowness;
    chances += chance;
  }
  return loss / chances;
}

// From the logarithms of each prediction over its time: a residual for each, and one for the loss.
static double *sweep_residuals(Arena *arena, Points points, const double *errors) {
  double *residuals = NEW_ARRAY(arena, double, points.count + 1);
  double shared = 0;
  for (size_t i = 0; i < points.count; i++) shared += points.items[i].weight * errors[i];
  for (size_t i = 0; i < points.count; i++) {
    const double error = (errors[i] - (1 - SHARED_ERROR) * shared) / USUAL_ERROR;
    residuals[i] = error * sqrt(points.items[i].weight / sqrt(1 + error * error));
  }
  residuals[points.count] = sqrt(LOSS_WEIGHT * (expected_loss(points, errors) + LEAST_LOSS));
  return residuals;
}

// Row u has each point's error with unknown u moved by SLOPE_STEP, and the last row with none
// moved.
static double *find_errors(Arena *arena, Points points, size_t moved) {
  double *errors = NEW_ARRAY(arena, double, (moved + 1) * points.count);
  for (size_t i = 0; i < points.count; i++) {
    const Point *point = &points.items[i];
    const Model *model = point->model;
    const double error = log(predict_us(point)) - point->log_time;
    for (size_t row = 0; row <= moved; row++) errors[row * points.count + i] = error;
    for (size_t own = 0; moved && own < model->plan->constants.count; own++) {
      errors[model->unknown_of[own] * points.count + i] =
          log(predictor_vary(model->predictor, own, 1 + SLOPE_STEP)) - point->log_time;
    }
  }
  return errors;
}

static void add_sweep_residuals(Points points, Squares *squares) {
  SCRATCH(arena);
  const size_t moved = squares->gradient ? squares->count : 0;
  const double *errors = find_errors(arena, points, moved);
  const double *residuals = sweep_residuals(arena, points, errors + moved * points.count);
  double *slopes = NEW_ARRAY(arena, double, (points.count + 1) * moved);
  for (size_t unknown = 0; unknown < moved; unknown++) {
    const double *others = sweep_residuals(arena, points, errors + unknown * points.count);
    for (size_t i = 0; i <= points.count; i++)
      slopes[i * moved + unknown] = (others[i] - residuals[i]) / SLOPE_STEP;
  }
  for (size_t i = 0; i <= points.count; i++) squares_add(squares, residuals[i], slopes + i * moved);
}

static void add_residuals(void *context, const double *x, Squares *squares) {
  const Fit *fit = context;
  set_constants(fit, x);
  EACH (points, fit->fitted) add_sweep_residuals(*points, squares);
  SCRATCH(arena);
  double *slopes = NEW_ARRAY(arena, double, squares->count);
  for (size_t i = 0; i < squares->count; i++) {
    slopes[i] = INERTIA;
    squares_add(squares, INERTIA * x[i], slopes);
    slopes[i] = 0;
  }
}

static FitQuality judge_constants(const Fit *fit, const double *x) {
  SCRATCH(arena);
  set_constants(fit, x);
  Samples errors = {0};
  double total = 0;
  double worst = NAN;
  EACH (points, fit->held_out) {
    double lowest_us = INFINITY;
    double score = 0;
    EACH (point, *points) {
      const double predicted_us = predict_us(point);
      LIST_PUSH(arena, errors, fabs(predicted_us / exp(point->log_time) - 1));
      if (predicted_us < lowest_us) score = exp(-point->slowness);
      lowest_us = fmin(lowest_us, predicted_us);
    }
    total += score;
    worst = fmin(worst, score);
  }
  if (!errors.count) return (FitQuality){NAN, NAN, NAN};
  return (FitQuality){samples_summarize(errors).median, total / (double)fit->held_out.count, worst};
}

static bool refuse_empty(const Study *study, const Sweeps *sweeps, const Fit *fit, Error *error) {
  if (!sweeps->all.count && sweeps->why_outdated) {
    error_set(error, ERROR_BAD_INPUT, "no row of %s suits a plan; in the last, %s",
              fitted_path(study->arena, study->target, ".csv"), sweeps->why_outdated);
    return HINT(error, "mend the file, or measure again with `kwb target --measure --fit`");
  }
  if (!fit->fitted.count) {
    error_set(error, ERROR_NOT_FOUND, "there are no sweeps of %s to fit the models to",
              study->target->name);
    return HINT(error, "run `kwb target --measure --fit` on that card, with a suite whose plans "
                       "have a `model` with `time_us`");
  }
  if (fit->unknowns.count) return true;
  error_set(error, ERROR_BAD_INPUT, "the swept plans have nothing to fit");
  return HINT(error, "name the numbers of a plan's `model` in its `constants`");
}

bool fit_models(const Study *study, const Sweeps *sweeps, FitOutcome *outcome, Error *error) {
  SCRATCH(arena);
  Fit fit = {0};
  *outcome = (FitOutcome){0};
  EACH (sweep, sweeps->all) {
    add_sweep(arena, &fit, sweep);
    outcome->timings += (int64_t)sweep->tilings.count;
  }
  if (!refuse_empty(study, sweeps, &fit, error)) return false;
  const size_t count = fit.unknowns.count;
  const ModelConstant *unknowns = fit.unknowns.items;
  outcome->problems = (int64_t)(fit.fitted.count + fit.held_out.count);
  outcome->held_out = (int64_t)fit.held_out.count;
  outcome->constants = (int64_t)count;

  double *old = NEW_ARRAY(arena, double, count);
  for (size_t i = 0; i < count; i++)
    old[i] = log(fitted_value(study->target, &unknowns[i]) / unknowns[i].written);
  outcome->before = judge_constants(&fit, old);
  double *x = NEW_ARRAY(arena, double, count);
  if (!least_squares_solve(add_residuals, &fit, x, count, study->watch, error)) return false;
  outcome->after = judge_constants(&fit, x);

  double *values = NEW_ARRAY(arena, double, count);
  for (size_t i = 0; i < count; i++) values[i] = unknowns[i].written * exp(x[i]);
  return fitted_save(&study->workspace, study->target, unknowns, values, count, error);
}
