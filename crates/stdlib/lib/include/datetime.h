/* The classes of the datetime module. Each source file that uses them runs PyDateTime_IMPORT first. */
#ifndef DATETIME_H
#define DATETIME_H

#include "Python.h"

typedef struct {
    PyObject_HEAD
    Py_hash_t hashcode;
    int days, seconds, microseconds;
} PyDateTime_Delta;

typedef struct {
    PyObject_HEAD
} PyDateTime_TZInfo;

/* The fields in `data` are big-endian. */
typedef struct {
    PyObject_HEAD
    Py_hash_t hashcode;
    char hastzinfo;
    unsigned char data[4];
} PyDateTime_Date;

typedef struct {
    PyObject_HEAD
    Py_hash_t hashcode;
    char hastzinfo;
    unsigned char data[6], fold;
    PyObject *tzinfo;
} PyDateTime_Time;

typedef struct {
    PyObject_HEAD
    Py_hash_t hashcode;
    char hastzinfo;
    unsigned char data[10], fold;
    PyObject *tzinfo;
} PyDateTime_DateTime;

typedef struct {
    PyTypeObject *DateType, *DateTimeType, *TimeType, *DeltaType, *TZInfoType;
    PyObject *TimeZone_UTC;
    PyObject *(*Date_FromDate)(int, int, int, PyTypeObject *);
    PyObject *(*DateTime_FromDateAndTime)(int, int, int, int, int, int, int, PyObject *, PyTypeObject *);
    PyObject *(*Time_FromTime)(int, int, int, int, PyObject *, PyTypeObject *);
    PyObject *(*Delta_FromDelta)(int, int, int, int, PyTypeObject *);
    binaryfunc TimeZone_FromTimeZone;
    ternaryfunc DateTime_FromTimestamp;
    binaryfunc Date_FromTimestamp;
    PyObject *(*DateTime_FromDateAndTimeAndFold)(int, int, int, int, int, int, int, PyObject *, int, PyTypeObject *);
    PyObject *(*Time_FromTimeAndFold)(int, int, int, int, PyObject *, int, PyTypeObject *);
} PyDateTime_CAPI;

static PyDateTime_CAPI *PyDateTimeAPI __attribute__((unused));

#define PyDateTime_CAPSULE_NAME "datetime.datetime_CAPI"
#define PyDateTime_IMPORT PyDateTimeAPI = (PyDateTime_CAPI *)PyCapsule_Import(PyDateTime_CAPSULE_NAME, 0)
#define PyDateTime_TimeZone_UTC PyDateTimeAPI->TimeZone_UTC

#define PyDate_Check(object) PyObject_TypeCheck(object, PyDateTimeAPI->DateType)
#define PyDate_CheckExact(object) Py_IS_TYPE(object, PyDateTimeAPI->DateType)
#define PyDateTime_Check(object) PyObject_TypeCheck(object, PyDateTimeAPI->DateTimeType)
#define PyDateTime_CheckExact(object) Py_IS_TYPE(object, PyDateTimeAPI->DateTimeType)
#define PyTime_Check(object) PyObject_TypeCheck(object, PyDateTimeAPI->TimeType)
#define PyTime_CheckExact(object) Py_IS_TYPE(object, PyDateTimeAPI->TimeType)
#define PyDelta_Check(object) PyObject_TypeCheck(object, PyDateTimeAPI->DeltaType)
#define PyDelta_CheckExact(object) Py_IS_TYPE(object, PyDateTimeAPI->DeltaType)
#define PyTZInfo_Check(object) PyObject_TypeCheck(object, PyDateTimeAPI->TZInfoType)
#define PyTZInfo_CheckExact(object) Py_IS_TYPE(object, PyDateTimeAPI->TZInfoType)

#define PyDate_FromDate(year, month, day) PyDateTimeAPI->Date_FromDate(year, month, day, PyDateTimeAPI->DateType)
#define PyDate_FromTimestamp(args) PyDateTimeAPI->Date_FromTimestamp((PyObject *)PyDateTimeAPI->DateType, args)
#define PyDateTime_FromTimestamp(args) \
    PyDateTimeAPI->DateTime_FromTimestamp((PyObject *)PyDateTimeAPI->DateTimeType, args, NULL)
#define PyDateTime_FromDateAndTimeAndFold(year, month, day, hour, minute, second, micro, fold)               \
    PyDateTimeAPI->DateTime_FromDateAndTimeAndFold(year, month, day, hour, minute, second, micro, Py_None, fold, \
                                                   PyDateTimeAPI->DateTimeType)
#define PyDateTime_FromDateAndTime(...) PyDateTime_FromDateAndTimeAndFold(__VA_ARGS__, 0)
#define PyTime_FromTimeAndFold(hour, minute, second, micro, fold) \
    PyDateTimeAPI->Time_FromTimeAndFold(hour, minute, second, micro, Py_None, fold, PyDateTimeAPI->TimeType)
#define PyTime_FromTime(...) PyTime_FromTimeAndFold(__VA_ARGS__, 0)
#define PyDelta_FromDSU(days, seconds, micro) \
    PyDateTimeAPI->Delta_FromDelta(days, seconds, micro, 1, PyDateTimeAPI->DeltaType)
#define PyTimeZone_FromOffsetAndName(offset, name) PyDateTimeAPI->TimeZone_FromTimeZone(offset, name)
#define PyTimeZone_FromOffset(offset) PyTimeZone_FromOffsetAndName(offset, NULL)

static inline int _PyDateTime_Field(const unsigned char *bytes, int count) {
    int value = 0;
    while (count--) value = value * 256 + *bytes++;
    return value;
}

#define _PyDateTime_FIELD(layout, object, start, count) _PyDateTime_Field(((layout *)(object))->data + start, count)
#define _PyDateTime_ZONE(layout, object) (((layout *)(object))->hastzinfo ? ((layout *)(object))->tzinfo : Py_None)

#define PyDateTime_GET_YEAR(object) _PyDateTime_FIELD(PyDateTime_Date, object, 0, 2)
#define PyDateTime_GET_MONTH(object) _PyDateTime_FIELD(PyDateTime_Date, object, 2, 1)
#define PyDateTime_GET_DAY(object) _PyDateTime_FIELD(PyDateTime_Date, object, 3, 1)
#define PyDateTime_DATE_GET_HOUR(object) _PyDateTime_FIELD(PyDateTime_DateTime, object, 4, 1)
#define PyDateTime_DATE_GET_MINUTE(object) _PyDateTime_FIELD(PyDateTime_DateTime, object, 5, 1)
#define PyDateTime_DATE_GET_SECOND(object) _PyDateTime_FIELD(PyDateTime_DateTime, object, 6, 1)
#define PyDateTime_DATE_GET_MICROSECOND(object) _PyDateTime_FIELD(PyDateTime_DateTime, object, 7, 3)
#define PyDateTime_DATE_GET_FOLD(object) (((PyDateTime_DateTime *)(object))->fold)
#define PyDateTime_DATE_GET_TZINFO(object) _PyDateTime_ZONE(PyDateTime_DateTime, object)
#define PyDateTime_TIME_GET_HOUR(object) _PyDateTime_FIELD(PyDateTime_Time, object, 0, 1)
#define PyDateTime_TIME_GET_MINUTE(object) _PyDateTime_FIELD(PyDateTime_Time, object, 1, 1)
#define PyDateTime_TIME_GET_SECOND(object) _PyDateTime_FIELD(PyDateTime_Time, object, 2, 1)
#define PyDateTime_TIME_GET_MICROSECOND(object) _PyDateTime_FIELD(PyDateTime_Time, object, 3, 3)
#define PyDateTime_TIME_GET_FOLD(object) (((PyDateTime_Time *)(object))->fold)
#define PyDateTime_TIME_GET_TZINFO(object) _PyDateTime_ZONE(PyDateTime_Time, object)
#define PyDateTime_DELTA_GET_DAYS(object) (((PyDateTime_Delta *)(object))->days)
#define PyDateTime_DELTA_GET_SECONDS(object) (((PyDateTime_Delta *)(object))->seconds)
#define PyDateTime_DELTA_GET_MICROSECONDS(object) (((PyDateTime_Delta *)(object))->microseconds)

#endif
