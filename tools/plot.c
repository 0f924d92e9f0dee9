#include "tools/plot.h"

#include "server/formats/result.h"

#include <cairo.h>
#include <math.h>
#include <stdio.h>

enum { WIDTH = 1000, PANEL_HEIGHT = 270, LEFT = 56, RIGHT = 24, ABOVE = 40, BELOW = 30 };

static const double colours[PLOT_MOST_LINES][3] = {
    {0.85, 0.45, 0.1}, {0.1, 0.4, 0.75}, {0.2, 0.6, 0.3}};

/// 1, 2 or 5 times a power of ten, giving at most about `ticks` of them.
static double tick_step(double span, double ticks)
{
  const double decade = pow(10, floor(log10(span / ticks)));
  const double rest = span / ticks / decade;
  return decade * (rest > 5 ? 10 : rest > 2 ? 5 : 2);
}

/// `align` is 0 for text that starts at x, and 1 for text that ends there. Returns its width.
static double put_text(cairo_t* pen, const char* text, double x, double y, double align)
{
  cairo_text_extents_t size;
  cairo_text_extents(pen, text, &size);
  cairo_move_to(pen, x - align * size.x_advance, y);
  cairo_show_text(pen, text);
  return size.x_advance;
}

static void put_tick(cairo_t* pen, const char* unit, double value, double x, double y, bool upright)
{
  char text[32];
  snprintf(text, sizeof text, "%g%s", value, unit);
  cairo_set_source_rgb(pen, 0.88, 0.88, 0.88);
  cairo_move_to(pen, floor(x) + 0.5, floor(y) + 0.5);
  cairo_rel_line_to(pen, upright ? 0 : WIDTH - LEFT - RIGHT,
                    upright ? ABOVE + BELOW - PANEL_HEIGHT : 0);
  cairo_stroke(pen);
  cairo_set_source_rgb(pen, 0.3, 0.3, 0.3);
  put_text(pen, text, upright ? x : x - 8, y + (upright ? 18 : 4), upright ? 0.5 : 1);
}

static void draw_panel(cairo_t* pen, const Plot* plot, const PlotPanel* panel)
{
  double low = INFINITY;
  double high = -INFINITY;
  size_t n_lines = 0;
  for (; n_lines < PLOT_MOST_LINES && panel->lines[n_lines].label; ++n_lines) {
    for (size_t i = 0; i < plot->n_points; ++i) {
      low = fmin(low, panel->lines[n_lines].values[i]);
      high = fmax(high, panel->lines[n_lines].values[i]);
    }
  }
  const double step = plot->n_points ? tick_step(high - low + 1, 7) : 1;
  low = plot->n_points ? step * floor(low / step) : 0;
  const int rows = plot->n_points ? (int)((high - low) / step) + 1 : 1;
  const double bottom = PANEL_HEIGHT - BELOW;
  const double y_scale = (bottom - ABOVE) / (rows * step);
  const double length_s = fmax((double)plot->n_points, 1) * plot->point_s;
  const double x_scale = (WIDTH - LEFT - RIGHT) / length_s;

  cairo_set_font_size(pen, 12);
  cairo_set_line_width(pen, 1);
  for (int row = 0; row <= rows; ++row) {
    put_tick(pen, "", low + row * step, LEFT, bottom - row * step * y_scale, false);
  }
  const double step_s = tick_step(length_s, 12);
  for (int column = 0; column * step_s <= length_s; ++column) {
    put_tick(pen, " s", column * step_s, LEFT + column * step_s * x_scale, bottom, true);
  }
  cairo_set_font_size(pen, 15);
  cairo_set_source_rgb(pen, 0, 0, 0);
  put_text(pen, panel->title, LEFT, ABOVE - 12, 0);

  double legend_x = WIDTH - RIGHT;
  cairo_set_line_width(pen, 1.5);
  for (size_t line = 0; line < n_lines; ++line) {
    cairo_set_source_rgb(pen, colours[line][0], colours[line][1], colours[line][2]);
    legend_x -= 20 + put_text(pen, panel->lines[line].label, legend_x, ABOVE - 12, 1);
    cairo_new_path(pen);
    for (size_t i = 0; i < plot->n_points; ++i) {
      cairo_line_to(pen, LEFT + ((double)i + 0.5) * plot->point_s * x_scale,
                    bottom - (panel->lines[line].values[i] - low) * y_scale);
    }
    cairo_stroke(pen);
  }
}

typedef struct {
  WeirResult result;
  WeirError* error;
} Destination;

static cairo_status_t write_bytes(void* context, const unsigned char* bytes, unsigned size)
{
  Destination* const to = context;
  return weir_result_write(&to->result, bytes, size, to->error) ? CAIRO_STATUS_WRITE_ERROR
                                                                : CAIRO_STATUS_SUCCESS;
}

WeirStatus plot_save(const Plot* plot, const char* path, WeirError* error)
{
  Destination to = {.error = error};
  WEIR_TRY(weir_result_open(&to.result, path, false, error));
  cairo_surface_t* const picture =
      cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH, (int)plot->n_panels * PANEL_HEIGHT);
  cairo_t* const pen = cairo_create(picture);
  cairo_set_source_rgb(pen, 1, 1, 1);
  cairo_paint(pen);
  cairo_select_font_face(pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
  for (size_t i = 0; i < plot->n_panels; ++i) {
    draw_panel(pen, plot, &plot->panels[i]);
    cairo_translate(pen, 0, PANEL_HEIGHT);
  }
  cairo_destroy(pen);

  const cairo_status_t drawn = cairo_surface_write_to_png_stream(picture, write_bytes, &to);
  cairo_surface_destroy(picture);
  const WeirStatus status =
      drawn == CAIRO_STATUS_SUCCESS ? weir_result_commit(&to.result, error)
      : drawn == CAIRO_STATUS_WRITE_ERROR
          ? WEIR_FAILED
          : weir_fail(error, "cannot draw %s: %s", path, cairo_status_to_string(drawn));
  weir_result_discard(&to.result);
  return status;
}
